package fleet

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
)

const (
	throttleTick = 4 * time.Millisecond
	// throttlePeriod is how long a process can save its share up, as under a default cgroup quota.
	throttlePeriod = 100 * time.Millisecond
)

// Throttle holds running processes to their shares of one core until the fleet is closed. It
// stops a process that has used more processor time than it has earned, and lets it go on when
// it has earned the rest. Unlike a cgroup, that needs no privilege.
func (f *Fleet) Throttle(shares map[*Host]float64) {
	var quotas []*quota
	for h, share := range shares {
		quotas = append(quotas, &quota{process: h.cmd.Process, share: share, used: h.CPU()})
	}
	f.background.Go(func() { enforce(f.life, quotas) })
}

func enforce(ctx context.Context, quotas []*quota) {
	for last := time.Now(); sleepUntil(ctx, last.Add(throttleTick)); {
		elapsed := time.Since(last)
		last = last.Add(elapsed)
		for _, q := range quotas {
			q.settle(elapsed)
		}
	}
}

type quota struct {
	process      *os.Process
	share        float64
	used, credit time.Duration
	stopped      bool
}

func (q *quota) settle(elapsed time.Duration) {
	earned := func(d time.Duration) time.Duration { return time.Duration(q.share * float64(d)) }
	used := child.CPU(q.process.Pid)
	q.credit, q.used = min(q.credit+earned(elapsed)-(used-q.used), earned(throttlePeriod)), used
	if owes := q.credit < 0; owes != q.stopped {
		signal := syscall.SIGCONT
		if q.stopped = owes; owes {
			signal = syscall.SIGSTOP
		}
		_ = q.process.Signal(signal) // fails only if it has exited
	}
}
