package state

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/planner/plan"
)

// relations has the weight of each row, whose first byte is its key, of two relations.
type relations [2]map[string]int64

func (rs relations) clone() relations { return relations{maps.Clone(rs[0]), maps.Clone(rs[1])} }

func randomRow(rng *rand.Rand) string {
	return string([]byte{"\x00ab\xff"[rng.IntN(4)], "\x00x\xff"[rng.IntN(3)]})
}

func checkCursor(t *testing.T, c *Cursor, rows map[string]int64, wanted func(row string) bool) {
	t.Helper()
	var got, want []Change
	for row, ok := c.Next(); ok; row, ok = c.Next() {
		got = append(got, Change{Row: slices.Clone(row.Row), Weight: row.Weight})
	}
	check(t, c.Close())
	for _, row := range slices.Sorted(maps.Keys(rows)) {
		if rows[row] != 0 && wanted(row) {
			want = append(want, Change{Row: []byte(row), Weight: rows[row]})
		}
	}
	if !slices.EqualFunc(got, want, func(a, b Change) bool { return string(a.Row) == string(b.Row) && a.Weight == b.Weight }) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func checkSnapshot(t *testing.T, rng *rand.Rand, s *Snapshot, want relations) {
	t.Helper()
	for id, rows := range want.clone() {
		from := randomRow(rng)
		c, err := s.Scan(plan.ID(id), []byte(from))
		check(t, err)
		checkCursor(t, c, rows, func(row string) bool { return row > from })

		c, err = s.Lookup(plan.ID(id), []byte(from[:1]))
		check(t, err)
		checkCursor(t, c, rows, func(row string) bool { return strings.HasPrefix(row, from[:1]) })

		c, err = s.Scan(plan.ID(id), nil)
		check(t, err)
		added := randomRow(rng)
		c.Overlay([]Change{{Row: []byte(added), Weight: 1}, {Row: []byte(from), Weight: -rows[from]}})
		rows[from] = 0
		rows[added]++
		checkCursor(t, c, rows, func(string) bool { return true })
	}
}

// Weights cancel often, and Pebble flushes and compacts them at any point, with
// and without snapshots in the way.
func TestSnapshotsAgreeWithAMap(t *testing.T) {
	type pinned struct {
		*Snapshot
		want relations
	}
	for seed := range uint64(4) {
		d, rng := newDisk(t), rand.New(rand.NewPCG(3, seed))
		rows, now := OpenRows(d.Store), relations{{}, {}}
		saved, durable := now.clone(), now.clone()
		var pins []pinned
		var write func(*Batch)
		written := false
		release := func(keep int) {
			for len(pins) > keep {
				pins[0].Release()
				pins[0].Release()
				pins = pins[1:]
			}
		}
		for epoch := range uint64(1500) {
			switch n := rng.IntN(100); {
			case n < 35:
				id, changes := rng.IntN(2), rng.IntN(6)
				if n < 3 {
					changes += leastCompacted
				}
				rows.Append(plan.ID(id), epoch, changes, func(dst []byte, _ int) (Change, int) {
					row, weight := randomRow(rng), 1+rng.Int64N(2)
					if now[id][row] > 0 && rng.IntN(4) > 0 {
						weight = -now[id][row]
					}
					now[id][row] += weight
					return Change{Row: append(dst, row...), Weight: weight}, 1
				})
			case n < 75 && written:
				rows.EndSave()
				write, written = nil, false
			case n < 75 && write != nil:
				d.commit(write)
				durable, written = saved, true
			case n < 75:
				write, saved = rows.BeginSave(), now.clone()
			case n < 90:
				pins = append(pins, pinned{rows.Snapshot(epoch), now.clone()})
				for _, p := range pins {
					checkSnapshot(t, rng, p.Snapshot, p.want)
				}
				release(rng.IntN(8))
			case n < 96:
				check(t, d.db.Flush())
			case n < 99:
				check(t, d.db.Compact(Key{'d'}, Key{'e'}, false))
			default:
				release(0)
				rows.Close()
				d.losePower()
				rows, now, write, written = OpenRows(d.Store), durable.clone(), nil, false
			}
		}
		release(0)
		rows.Close()
	}
}

// The cancelled row lies next to deleted operator state, as a view's rows do.
func TestCancelledRowsLeaveNothingOnDisk(t *testing.T) {
	d := newDisk(t)
	rows := OpenRows(d.Store)
	defer rows.Close()
	for epoch, weight := range []int64{2, -1, -1} {
		rows.Append(1, uint64(epoch), 1, func(dst []byte, _ int) (Change, int) {
			return Change{Row: append(dst, 'x'), Weight: weight}, 1
		})
		write := rows.BeginSave()
		d.commit(func(b *Batch) {
			write(b)
			b.Delete(OperatorPrefix(1, 0, 0))
		})
		rows.EndSave()
		check(t, d.db.Flush())
	}
	check(t, d.db.Compact(Key{'d'}, Key{'e'}, false))
	if records := d.count(ObjectPrefix(1)); records != 0 {
		t.Errorf("%d records are left", records)
	}
}

func TestUpdatesOfOneRowDoNotPileUp(t *testing.T) {
	rows := OpenRows(newDisk(t).Store)
	defer rows.Close()
	for epoch := range uint64(100_000) {
		rows.Append(1, epoch, 2, func(dst []byte, i int) (Change, int) {
			return Change{Row: Key(dst).Numbered(epoch + uint64(i)), Weight: int64(2*i - 1)}, 0
		})
	}
	if bytes := rows.Usage().Bytes; bytes > 128*leastCompacted {
		t.Errorf("the changes take %d bytes", bytes)
	}
}
