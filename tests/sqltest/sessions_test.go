package sqltest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// A view merges sessions from partial results, while a query sorts their rows. Rows come out of order, so
// that sessions grow at both ends and join, and enough come for state to be checkpointed and evicted.
func TestMergedSessionsEqualSortedOnes(t *testing.T) {
	const query = `SELECT who, window_start, window_end, count(*), sum(x), count(DISTINCT x) AS kinds
		FROM session(clicks, ts, INTERVAL '3 s', partition_by => who) GROUP BY 1, 2, 3`
	for seed, config := range Configs {
		t.Run(config.Name, func(t *testing.T) {
			t.Parallel()
			c, random := Start(t, config), rand.New(rand.NewPCG(uint64(seed), 0))
			text := []string{"ts,who,x"}
			for i := range 1500 {
				at := time.Unix(int64(i/2+random.IntN(20)), 0).UTC()
				text = append(text, fmt.Sprintf("%s,%s,%d", at.Format(time.DateTime), []string{"ann", "bo", "cy", ""}[random.IntN(4)], random.IntN(9)))
			}
			c.WriteFile("", "clicks.csv", strings.Join(text, "\n"))
			c.Run(`CREATE SOURCE clicks (ts timestamp, who text, x int, WATERMARK FOR ts AS ts - INTERVAL '20 s') WITH (connector = 'file', path = 'clicks.csv')`,
				"CREATE MATERIALIZED VIEW updating AS "+query, "CREATE MATERIALIZED VIEW closed AS "+query+" EMIT ON WINDOW CLOSE", "FLUSH")
			if sessions := len(c.sorted(query)); sessions < 100 {
				t.Fatalf("the query gives only %d sessions", sessions)
			}
			for _, view := range []string{"updating", "closed"} {
				c.wantInPlan(view, "Merge sessions")
				c.wantQuery(view, query)
			}
		})
	}
}
