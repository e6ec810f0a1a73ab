package e2e

import "syscall"

// tiedToParent ends a child even if the test times out, and so never cleans up.
func tiedToParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
