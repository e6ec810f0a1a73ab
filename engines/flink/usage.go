package flink

import (
	"strconv"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/engines"
)

// counts are those of a vertex since it started, added up over its workers. Times are in milliseconds.
type counts struct {
	Rows    count `json:"read-records"`
	Busy    count `json:"accumulated-busy-time"`
	Idle    count `json:"accumulated-idle-time"`
	Blocked count `json:"accumulated-backpressured-time"`
}

// count is 0 where Flink has none, for which it gives the string "NaN".
type count float64

func (c *count) UnmarshalJSON(text []byte) error {
	if n, err := strconv.ParseFloat(string(text), 64); err == nil {
		*c = count(n)
	}
	return nil
}

func (c counts) elapsed() count { return c.Busy + c.Idle + c.Blocked }

// shortestUsage is the least time over which a job is measured.
const shortestUsage = 2 * time.Second

// usage returns what the attempt has done since the last, or nil if it is too soon to tell. A JobManager
// repeats its counts for some seconds, so the time is taken from those as well.
func (p *progress) usage(d details, parallelism int) *engines.Usage {
	u, counted, whole := new(engines.Usage), map[string]counts{}, true
	for _, v := range d.Vertices {
		if v.Status != "RUNNING" {
			continue
		}
		now, before := v.Metrics, p.counted[v.ID]
		counted[v.ID] = now
		span := float64(now.elapsed()-before.elapsed()) / float64(max(v.Parallelism, 1))
		switch {
		case before.elapsed() == 0 || span < 0 || now.Rows < before.Rows: // it has only begun, or begun again
			whole = false
			continue
		case span < float64(shortestUsage.Milliseconds()):
			return nil
		case v.Parallelism < parallelism:
			u.Serial = max(u.Serial, float64(now.Busy-before.Busy)/span)
		default:
			u.Slots = max(u.Slots, float64(now.Busy-before.Busy)/span)
		}
		u.Blocked = max(u.Blocked, float64(now.Blocked-before.Blocked)/span/float64(max(v.Parallelism, 1)))
		if strings.HasPrefix(v.Name, "Source: ") {
			u.Rate += 1000 * float64(now.Rows-before.Rows) / span
		}
	}
	if p.counted = counted; !whole || len(counted) == 0 {
		return nil
	}
	return u
}
