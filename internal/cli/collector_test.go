package cli

import "testing"

func TestGarbageFollowsTheCostOfCollecting(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		budget, live, scanned, churn int64
		percent                      int
		limit                        int64
	}{
		"a small heap":      {budget: 4096 * mib, live: 8 * mib, scanned: 4 * mib, percent: 205, limit: 3584 * mib},
		"much garbage":      {budget: 4096 * mib, live: 50 * mib, scanned: 4 * mib, churn: 500 * mib, percent: 205, limit: 3584 * mib},
		"slabs":             {budget: 4096 * mib, live: 1000 * mib, scanned: 5 * mib, percent: 15, limit: 3584 * mib},
		"pointers":          {budget: 4096 * mib, live: 1000 * mib, scanned: 900 * mib, percent: 95, limit: 3584 * mib},
		"beyond the budget": {budget: 256 * mib, live: 1000 * mib, scanned: 5 * mib, percent: 15, limit: 1282 * mib},
	} {
		if percent, limit := pace(c.budget, heap{c.live, c.scanned, c.churn}); percent != c.percent || limit != c.limit {
			t.Errorf("%s: got %d%% and %d MiB, want %d%% and %d MiB", name, percent, limit/mib, c.percent, c.limit/mib)
		}
	}
}
