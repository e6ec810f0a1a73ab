//go:build !linux

package e2e

import "syscall"

// tiedToParent does nothing: only Linux can tie a child's life to its parent's.
func tiedToParent() *syscall.SysProcAttr { return nil }
