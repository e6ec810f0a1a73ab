package pgtest

import "syscall"

// stopWithParent ends the server even if the test is killed or times out, and
// so never cleans up.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGQUIT }
