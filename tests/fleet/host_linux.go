package fleet

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
)

// Host is the server or a node. It keeps its folders and addresses over restarts.
type Host struct {
	Name, Region string
	// Files is where its file sources read.
	Files string
	// Address is the one that others dial, or "" if it does not listen.
	Address string

	dir, program string
	args         []string
	ip           netip.Addr
	// cmd is nil once the process has been killed. exited is closed when it has ended, however.
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts the process, unless it is running. It does not wait for it to be ready.
func (h *Host) Start() error {
	if h.Running() {
		return nil
	}
	log, err := os.OpenFile(filepath.Join(h.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := child.Command(h.program, h.args...), make(chan struct{})
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // ProcessState has the status
		close(exited)
	}()
	h.cmd, h.exited = cmd, exited
	return nil
}

// Running reports whether the process has been started, and not killed since.
func (h *Host) Running() bool { return h.cmd != nil }

// Kill is kill -9. It returns when the process has ended.
func (h *Host) Kill() {
	if h.Running() {
		_ = h.cmd.Process.Kill() // fails only if it has exited
		<-h.exited
		h.cmd = nil
	}
}

// Stop is SIGTERM. It returns when the process has ended, and fails unless that exited with 0.
func (h *Host) Stop() error {
	_ = h.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has exited
	<-h.exited
	state := h.cmd.ProcessState
	if h.cmd = nil; !state.Success() {
		return fmt.Errorf("%s ended with %s:\n%s", h.Name, state, h.Log())
	}
	return nil
}

// Log returns the end of what the host's processes have logged.
func (h *Host) Log() string {
	const most = 6000
	text, _ := os.ReadFile(filepath.Join(h.dir, "log")) // there is none before the first start
	return string(text[max(len(text)-most, 0):])
}

func (h *Host) failure() error {
	select {
	case <-h.exited:
		if h.Running() {
			return fmt.Errorf("%s ended by itself, with %s:\n%s", h.Name, h.cmd.ProcessState, h.Log())
		}
	default:
	}
	return nil
}

// CPU returns the processor time that the running process has used.
func (h *Host) CPU() time.Duration { return child.CPU(h.cmd.Process.Pid) }
