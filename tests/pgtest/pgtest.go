// Package pgtest gives tests a real PostgreSQL to compare answers with, and
// finds other programs that they need. It is not offered as a Go API.
//
// A test whose program is missing is skipped, unless the environment variable
// CI is set: then it fails, so that a broken image cannot pass in silence.
package pgtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
)

// Require returns the path of a program, such as psql or kcat.
func Require(t testing.TB, program string) string {
	t.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	// Debian keeps the server's programs off the PATH.
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(paths) > 0 {
		return paths[len(paths)-1]
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI must run every test", program)
	}
	t.Skipf("%s is not installed", program)
	return ""
}

// Start runs an empty PostgreSQL on a loopback port until the test ends, and
// returns its URL. It uses UTF-8, the C locale and UTC, and trusts every client.
func Start(t testing.TB) string {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(Require(t, "initdb"))
	if err != nil {
		t.Fatal(err)
	}
	c := newCluster(t, filepath.Dir(initdb))
	output, err := c.command("initdb", "-D", c.data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	port := strconv.Itoa(child.Port())
	c.serve(t, port)
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%s/postgres?sslmode=disable", port)
}

// cluster is a data directory and the means to run programs on it.
type cluster struct {
	bin, data string
	owner     *syscall.Credential // nil for the present user
}

func newCluster(t testing.TB, bin string) *cluster {
	t.Helper()
	// Not t.TempDir, whose parent another user cannot enter.
	data, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(data) })
	c := &cluster{bin: bin, data: data}
	if os.Geteuid() == 0 {
		c.owner = unprivilegedUser(t)
		if err := os.Chown(data, int(c.owner.Uid), int(c.owner.Gid)); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// unprivilegedUser finds an account for PostgreSQL, which refuses to run as root.
func unprivilegedUser(t testing.TB) *syscall.Credential {
	t.Helper()
	for _, name := range []string{"postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		var c syscall.Credential
		if _, err := fmt.Sscan(account.Uid+" "+account.Gid, &c.Uid, &c.Gid); err == nil {
			return &c
		}
	}
	t.Fatal("PostgreSQL cannot run as root, and there is no user postgres or nobody")
	return nil
}

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, program), args...)
	cmd.Dir = c.data
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner}
	stopWithParent(cmd.SysProcAttr)
	return cmd
}

// serve starts the server and waits until it accepts connections.
func (c *cluster) serve(t testing.TB, port string) {
	t.Helper()
	args := []string{"-D", c.data, "-h", "127.0.0.1", "-p", port}
	for _, setting := range []string{
		"unix_socket_directories=", "timezone=UTC", "fsync=off", "synchronous_commit=off", "full_page_writes=off",
		"shared_buffers=32MB", "jit=off", "log_min_messages=log",
	} {
		args = append(args, "-c", setting)
	}
	var log bytes.Buffer
	server := c.command("postgres", args...)
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // the log says more than the status
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT) // fails only if it has exited
		<-exited
	})
	deadline := time.After(time.Minute)
	for !c.ready() {
		select {
		case <-exited:
			t.Fatalf("postgres exited:\n%s", &log)
		case <-deadline:
			t.Fatal("postgres was not ready after a minute")
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// ready reads the status in the server's lock file. Unlike a probe of the port,
// that cannot mistake another server for ours.
func (c *cluster) ready() bool {
	lock, err := os.ReadFile(filepath.Join(c.data, "postmaster.pid"))
	return err == nil && bytes.Contains(lock, []byte("\nready"))
}
