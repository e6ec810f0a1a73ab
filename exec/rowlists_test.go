package exec

import (
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/headwater-sql/headwater/exec/state"
)

func memoryStore(t *testing.T) *state.Store {
	t.Helper()
	store, err := state.Open("/data", state.Options{FS: vfs.NewMem(), Log: slog.New(slog.DiscardHandler)})
	mustSucceed(t, err)
	t.Cleanup(func() { mustSucceed(t, store.Close()) })
	return store
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listedRows(t *testing.T, table *state.Table[rowLists], key []byte) map[string]int64 {
	t.Helper()
	rows := map[string]int64{}
	slot, found, err := table.Find(key, state.Hash(key))
	if mustSucceed(t, err); !found {
		return rows
	}
	for e := table.Contents.first(slot); e != 0; {
		row, weight, next := table.Contents.entry(e)
		if e = next; weight != 0 {
			rows[string(row)] += weight
		}
	}
	return rows
}

func TestRowLogAgreesWithAMap(t *testing.T) {
	checkRowLists(t, func() rowLists { return new(rowLog) }, false)
}

func TestRowSetAgreesWithAMap(t *testing.T) {
	checkRowLists(t, func() rowLists { return new(rowSet) }, true)
}

// checkRowLists changes lists at random across checkpoints, evictions and expiries.
func checkRowLists(t *testing.T, contents func() rowLists, retracts bool) {
	rng, store, prefix := rand.New(rand.NewPCG(1, 1)), memoryStore(t), state.OperatorPrefix(1, 0, 0)
	lists, err := state.OpenSlices(store, prefix, state.Everything, contents)
	mustSucceed(t, err)
	var writing *state.Batch
	endCheckpoint := func() {
		if writing != nil {
			mustSucceed(t, writing.Commit())
			writing = nil
		}
	}
	beginCheckpoint := func() {
		endCheckpoint()
		writing = store.NewBatch()
		lists.Save(writing)
	}
	for slice := range int64(6) {
		want := [4]map[string]int64{{}, {}, {}, {}}
		for step := range 2000 {
			k, row := rng.IntN(len(want)), strings.Repeat("r", rng.IntN(1+int(slice)))
			key, table := []byte{byte(k)}, lists.At(slice)
			switch n := rng.IntN(100); {
			case n < 65:
				weight := 1 + rng.Int64N(2)
				if retracts && want[k][row] > 0 && n < 50 {
					weight = -min(weight, want[k][row])
				}
				slot, err := table.Modify(key, state.Hash(key))
				mustSucceed(t, err)
				table.Contents.add(slot, []byte(row), weight)
				if want[k][row] += weight; want[k][row] == 0 {
					delete(want[k], row)
				}
			case n < 85:
				if got := listedRows(t, table, key); !maps.Equal(got, want[k]) {
					t.Fatalf("slice %d, step %d: got %v, want %v", slice, step, got, want[k])
				}
			case n < 97:
				beginCheckpoint()
			default:
				beginCheckpoint()
				endCheckpoint()
				lists.Evict()
			}
		}
		lists.Expire(slice + 1)
	}
	endCheckpoint()
}
