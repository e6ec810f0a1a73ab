package sqltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/plan"
)

// trainableQueries read the source {r}, which has one node in each region. So each key's rows have an order.
var trainableQueries = map[string]string{
	"tree":  "SELECT region || k, train('hoeffding_tree', v, k, label => v > 20, grace_period => 5) FROM {r} GROUP BY 1",
	"near":  "SELECT region || '', k % 2, train('knn', 100 / (v - 7), label => k > 4) FROM {r} WHERE v <> 3 GROUP BY 1, 2",
	"blobs": "SELECT nullif(region, 'west'), train('dbstream', v, k) FROM {r} GROUP BY 1",
}

// TestMovesKeepModelsExact compares keyed models that nodes train, cut and moved at random, with
// the same models in the server. Their scores depend on every row, and on the order of rows.
func TestMovesKeepModelsExact(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*shuffles; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			f := startMirrored(t, seed)
			for name := range movableQueries {
				f.Run("DROP MATERIALIZED VIEW "+name+"_nodes", "DROP MATERIALIZED VIEW "+name+"_server")
			}
			both := func(statement string) {
				for _, where := range []string{"_nodes", "_server"} {
					f.Run(strings.NewReplacer("{r}", "r"+where, "{}", where).Replace(statement))
				}
			}
			for name, query := range trainableQueries {
				both("CREATE MODEL " + name + "{} AS " + query)
			}
			f.Run("CREATE MODEL kept WITH (placement = 'cloud') AS SELECT k, train('knn', v, label => v > 9) FROM r_nodes GROUP BY k")
			alterations := map[int]string{
				2: "PAUSE", 4: "RESUME", 6: "RESET",
				8: "IMPORT SELECT 'north' || (8 - right(key, 1)::int), export_model('tree{}', key => key) FROM hw.models WHERE model = 'tree{}' AND key LIKE 'south%'",
			}
			trained := map[string]bool{}
			for round := range 12 {
				f.disturb()
				f.compareModels(round)
				for _, row := range f.Run("SELECT view FROM hw.placements WHERE role = 'train'")[0].Rows {
					trained[row[0]] = true
				}
				if alteration := alterations[round]; alteration != "" {
					both("ALTER MODEL tree{} " + alteration)
				}
			}
			if want := []string{"blobs_nodes", "near_nodes", "tree_nodes"}; !slices.Equal(slices.Sorted(maps.Keys(trained)), want) {
				t.Errorf("nodes trained %v, want %v", trained, want)
			}
		})
	}
}

func (f *mirrored) compareModels(round int) {
	f.t.Helper()
	for name := range trainableQueries {
		f.same(round, name, "SELECT key, metric, value FROM hw.model_metrics WHERE model = '%s'", true)
	}
	f.same(round, "tree", "SELECT key, md5(export_model('%[1]s', key => key)::bytea) FROM hw.models WHERE model = '%[1]s'", true)
	f.same(round, "near", "SELECT count(*) FROM hw.dead_letters WHERE source = '%s'", true)
}

// onFog has the node fog train every model. While it is locked, the server gives no new orders.
type onFog struct{ sync.Mutex }

func (p *onFog) Lay(s link.Situation) link.Layouts {
	p.Lock()
	defer p.Unlock()
	laid := link.Layouts{ByIntake: map[plan.ID]link.Layout{}}
	for _, in := range s.Intakes {
		laid.ByIntake[in.ID] = link.Layout{Cells: map[string][]link.Cell{"": {{Keys: flow.AllKeys, Host: "fog"}}}}
	}
	return laid
}

func TestStatesFromBeforeAResetAreRefused(t *testing.T) {
	t.Parallel()
	planner := new(onFog)
	c := Start(t, Config{Planner: planner, Node: func(c *edge.Config) { c.Listen = "127.0.0.1:0" }})
	c.WriteFile("device", "1.jsonl", strings.Repeat(`{"k": 1, "v": 2}`+"\n", 5))
	c.StartNode("device", map[string]string{"role": "device"})
	c.StartNode("fog", nil)
	c.Run("CREATE SOURCE s (k int, v int) WITH (connector = 'file', path = '*.jsonl', follow = true, nodes = 'role=device')",
		"CREATE MODEL m AS SELECT k, train('knn', v, label => v > 1) FROM s GROUP BY k", "FLUSH")
	func() {
		planner.Lock()
		defer planner.Unlock()
		c.Run("ALTER MODEL m RESET")
		const sent = "SELECT bytes_sent FROM hw.links WHERE from_node = 'fog' AND to_node = 'server'"
		before := c.Run(sent)[0].Rows[0][0]
		c.WriteFile("device", "2.jsonl", `{"k": 1, "v": 3}`+"\n")
		for deadline := time.Now().Add(patience); c.Run(sent)[0].Rows[0][0] == before; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the fog node has passed nothing on")
			}
		}
	}()
	if got := c.Run("FLUSH", "SELECT rows FROM hw.models")[1].Lines(); !slices.Equal(got, []string{"1"}) {
		t.Errorf("the model has learned %v rows since it was reset, want 1", got)
	}
}
