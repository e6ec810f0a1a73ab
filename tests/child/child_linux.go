package child

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// CPU returns the processor time that a process has used, from the clock that clock_getcpuclockid(3)
// would name. It is 0 for a process that has ended.
func CPU(pid int) time.Duration {
	const scheduled = 2
	var t unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|scheduled), &t) != nil {
		return 0
	}
	return time.Duration(t.Nano())
}

// startOn confines a program to some cores. It inherits them from the thread that starts it.
func startOn(cmd *exec.Cmd, cores Cores) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, some unix.CPUSet
	if err := unix.SchedGetaffinity(0, &all); err != nil {
		return err
	}
	if needed := cores.Skip + cores.Count; all.Count() < needed {
		return fmt.Errorf("%d cores are needed, and there are %d", needed, all.Count())
	}
	for core, seen := 0, 0; some.Count() < cores.Count; core++ {
		if !all.IsSet(core) {
			continue
		}
		if seen++; seen > cores.Skip {
			some.Set(core)
		}
	}
	if err := unix.SchedSetaffinity(0, &some); err != nil {
		return err
	}
	return errors.Join(cmd.Start(), unix.SchedSetaffinity(0, &all))
}
