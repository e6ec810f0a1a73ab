// Package child builds, starts and measures the programs that tests and benchmarks run, gives them ports,
// and keeps them from outliving those. It is not offered as a Go API.
package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Tied returns the attributes of a process that ends even if its test is killed or times out, and so
// never cleans up. Only Linux can do that.
func Tied() *syscall.SysProcAttr {
	attr := new(syscall.SysProcAttr)
	dieWithParent(attr)
	return attr
}

// Command prepares a tied program that sees none of the developer's own settings of Headwater.
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = Tied()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HEADWATER_") })
	return cmd
}

// Build writes one of the module's programs, which the path's last part names.
func Build(path string, env ...string) error {
	name := filepath.Base(path)
	cmd := exec.Command("go", "build", "-o", path, "github.com/headwater-sql/headwater/cmd/"+name)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return nil
}

// OwnCPU returns the seconds of processor time that this process has used, on all cores.
func OwnCPU() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// Memory returns the bytes that Linux gives for a measure such as VmRSS or VmHWM. It is 0 on
// other systems, and for a process that has ended.
func Memory(pid int, measure string) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), measure+":")
	var kibibytes int64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10
}
