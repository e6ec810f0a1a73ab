package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
)

// transcript is output that may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a running program, which ends with its test at the latest.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// command prepares a program that sees none of the developer's own settings.
func command(program string, args ...string) *exec.Cmd {
	noteSources()
	cmd := child.Command(program, args...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "PG") || strings.HasPrefix(v, "KCAT_") })
	return cmd
}

func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState has the status
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // fails only if it has exited
		<-p.exited
		if log := p.stderr.String(); t.Failed() && log != "" {
			t.Logf("%s wrote:\n%.4000s", p, log)
		}
	})
	return p
}

func (p *process) String() string {
	return fmt.Sprintf("%s[%d]", filepath.Base(p.cmd.Path), p.cmd.Process.Pid)
}

// wantExit waits for the process to end with an exit code.
func (p *process) wantExit(code int) *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%s did not exit", p)
	}
	if p.cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%s ended with %s, want exit code %d", p, p.cmd.ProcessState, code)
	}
	return p
}

// wantRefusal waits for the process to fail, and to say why.
func (p *process) wantRefusal(reasons ...string) {
	p.t.Helper()
	wantText(p.t, p.wantExit(1).stderr.String(), reasons...)
}

// awaitOutput waits until the process has printed a text.
func (p *process) awaitOutput(text string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%s to print %q", p, text), func() bool {
		select {
		case <-p.exited:
			p.t.Fatalf("%s ended with %s before it printed %q", p, p.cmd.ProcessState, text)
		default:
		}
		return strings.Contains(p.stdout.String(), text)
	})
}

// kill is kill -9. The process must not have ended by itself.
func (p *process) kill() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Kill())
	p.wantExit(-1)
}

// terminate sends SIGTERM, and expects a clean exit.
func (p *process) terminate() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	p.wantExit(0)
}
