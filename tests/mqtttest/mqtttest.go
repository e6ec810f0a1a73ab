// Package mqtttest gives tests a real MQTT broker, mosquitto, and clients of a user's own.
// It is not offered as a Go API.
package mqtttest

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
	"github.com/headwater-sql/headwater/tests/pgtest"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

// Broker is a mosquitto on loopback that keeps its address and its sessions over restarts.
type Broker struct {
	Address string

	t            testing.TB
	program, dir string
	process      *os.Process
	exited       chan struct{}
}

// Start runs a broker until the test ends. Settings are lines of mosquitto.conf.
func Start(t testing.TB, settings ...string) *Broker {
	t.Helper()
	b := &Broker{Address: child.Address(), t: t, dir: t.TempDir(), program: "/usr/sbin/mosquitto"}
	if _, err := os.Stat(b.program); err != nil { // Debian's is off the PATH of most users
		b.program = pgtest.Require(t, "mosquitto")
	}
	t.Cleanup(func() { b.signal(syscall.SIGKILL) })
	b.run(settings)
	return b
}

// URL is the option "url" of a source or sink.
func (b *Broker) URL() string { return "mqtt://" + b.Address }

// Stop lets the broker save its sessions and exit.
func (b *Broker) Stop() { b.signal(syscall.SIGTERM) }

// Crash ends the broker, and loses all that it held.
func (b *Broker) Crash() {
	b.signal(syscall.SIGKILL)
	must(b.t, os.RemoveAll(filepath.Join(b.dir, "mosquitto.db")))
}

// Restart starts a broker that was stopped, with new settings.
func (b *Broker) Restart(settings ...string) {
	b.t.Helper()
	b.run(settings)
}

func (b *Broker) signal(s syscall.Signal) {
	if b.process != nil {
		_ = b.process.Signal(s) // fails only if it has exited
		<-b.exited
	}
}

func (b *Broker) run(settings []string) {
	b.t.Helper()
	host, port, _ := net.SplitHostPort(b.Address)
	config, log := filepath.Join(b.dir, "mosquitto.conf"), filepath.Join(b.dir, "log")
	lines := append([]string{
		"user root", // or one that is started by root becomes a user who cannot enter the folder
		"persistence true", "persistence_location " + b.dir + "/", "max_queued_messages 0", "set_tcp_nodelay true",
		"log_dest file " + log, "listener " + port + " " + host, "allow_anonymous true",
	}, settings...)
	must(b.t, os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	must(b.t, os.RemoveAll(log))

	var complaints bytes.Buffer
	cmd := exec.Command(b.program, "-c", config)
	cmd.Stderr, cmd.SysProcAttr = &complaints, child.Tied()
	must(b.t, cmd.Start())
	exited := make(chan struct{})
	b.process, b.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // the log says more than the status
		close(exited)
	}()
	// Unlike a probe of the port, the log cannot mistake another server for ours.
	for deadline := time.After(patience); ; {
		text, _ := os.ReadFile(log)
		if bytes.Contains(text, []byte(" running")) {
			return
		}
		select {
		case <-exited:
			b.t.Fatalf("mosquitto exited:\n%s%s", &complaints, text)
		case <-deadline:
			b.t.Fatalf("mosquitto did not start:\n%s", text)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// File writes a file for a setting to name, and returns its path.
func File(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Passwords returns the settings of a broker that lets in one user.
func Passwords(t testing.TB, user, password string) []string {
	t.Helper()
	path := File(t, "")
	if output, err := exec.Command(pgtest.Require(t, "mosquitto_passwd"), "-b", path, user, password).CombinedOutput(); err != nil {
		t.Fatalf("mosquitto_passwd: %v\n%s", err, output)
	}
	return []string{"allow_anonymous false", "password_file " + path}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
