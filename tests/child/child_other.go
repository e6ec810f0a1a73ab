//go:build !linux

package child

import (
	"errors"
	"os/exec"
	"syscall"
	"time"
)

func dieWithParent(*syscall.SysProcAttr) {}

// CPU is 0, since only Linux tells the processor time of a running process.
func CPU(int) time.Duration { return 0 }

func startOn(*exec.Cmd, Cores) error {
	return errors.New("only Linux can confine a program to some cores")
}
