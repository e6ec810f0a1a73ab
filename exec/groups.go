package exec

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/udf"
)

// grouping is what all tables of one GROUP BY share in a worker: its calls, and
// scratch space.
type grouping struct {
	plan.Grouping
	// makers has, for each call, the function that makes its accumulators.
	makers []func() (udf.Accumulator, error)

	keys            keyList
	args            []*column.Vector
	filtered        []*column.Batch // by call
	rows, slots     []int32
	record, scratch []byte
}

func newGrouping(spec plan.Grouping, zone *time.Location) (*grouping, error) {
	g := &grouping{Grouping: spec, filtered: make([]*column.Batch, len(spec.Calls))}
	for _, call := range spec.Calls {
		maker, err := accumulatorMaker(call, spec.Retracts, zone)
		if err != nil {
			return nil, err
		}
		g.makers = append(g.makers, maker)
	}
	return g, nil
}

// EmptyResult returns the value of an aggregate over no rows.
func (s Scope) EmptyResult(call plan.Call) (*column.Vector, error) {
	maker, err := accumulatorMaker(call, false, s.Zone)
	if err != nil {
		return nil, err
	}
	acc, _ := maker()
	acc.Resize(1)
	out := column.NewVector(call.Result)
	return out, acc.Result(out, 0)
}

// accumulatorMaker returns a function that it has seen succeed.
func accumulatorMaker(call plan.Call, retracts bool, zone *time.Location) (func() (udf.Accumulator, error), error) {
	f := udf.FindAggregate(call.Name, call.Signature)
	if call.Fold != nil {
		f = foldOf(call, zone)
	}
	if f == nil {
		return nil, fmt.Errorf("the plan needs the aggregate %s%v, which this program lacks", call.Name, call.Signature)
	}
	setup := udf.Setup{Retracts: retracts, Config: call.Config, Zone: zone}
	for _, arg := range call.Args {
		setup.Args = append(setup.Args, arg.Type)
	}
	for _, key := range call.Order {
		setup.Order = append(setup.Order, udf.OrderKey{Arg: key.Column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	for _, value := range call.Fixed {
		setup.Fixed = append(setup.Fixed, value.Vector())
	}
	maker := func() (udf.Accumulator, error) {
		if call.Distinct {
			return udf.Distinct(f, setup)
		}
		return f.New(setup)
	}
	_, err := maker()
	return maker, err
}

// keysOf returns the keys of b's rows, which are valid until the next call.
func (g *grouping) keysOf(b *column.Batch) *keyList {
	g.keys.fillLeading(b, g.Keys)
	return &g.keys
}

// groups is the state of some groups: for each, its net count of rows and a slot
// of every accumulator. It implements state.Contents with one record a group:
// the count as a varint, then each accumulator's state after its length.
type groups struct {
	*grouping
	counts       []int64
	accumulators []udf.Accumulator
	// touched marks the groups that have changed in this epoch.
	touched []bool
}

func (g *grouping) newGroups() *groups {
	groups := &groups{grouping: g}
	for _, maker := range g.makers {
		acc, _ := maker()
		groups.accumulators = append(groups.accumulators, acc)
	}
	return groups
}

// add folds row i of b into slots[i].
func (g *groups) add(slots []int32, b *column.Batch) {
	switch counts := g.counts; {
	case len(b.Weights) > 0:
		for i, slot := range slots {
			counts[slot] += b.Weights[i]
		}
	case len(counts) == 1:
		counts[0] += int64(len(slots))
	default:
		for _, slot := range slots {
			counts[slot]++
		}
	}
	for c, call := range g.Calls {
		g.args = g.args[:0]
		for _, arg := range call.Args {
			g.args = append(g.args, b.Columns[arg.Column])
		}
		if call.Filter == nil {
			g.accumulators[c].Add(slots, g.args, b.Weights)
		} else {
			g.addFiltered(c, slots, &column.Batch{Columns: g.args, Rows: b.Rows, Weights: b.Weights}, b.Columns[*call.Filter])
		}
	}
}

func (g *groups) addFiltered(c int, slots []int32, args *column.Batch, admit *column.Vector) {
	g.rows, g.slots = scratch.Emptied(g.rows), scratch.Emptied(g.slots)
	for i, slot := range slots {
		if isTrue(admit, i) {
			g.rows, g.slots = append(g.rows, int32(i)), append(g.slots, slot)
		}
	}
	if g.filtered[c] == nil {
		g.filtered[c] = args.NewLike()
	}
	admitted := g.filtered[c]
	admitted.Reset()
	admitted.AppendRows(args, g.rows)
	g.accumulators[c].Add(g.slots, admitted.Columns, admitted.Weights)
}

// export appends a group to the columns that follow the keys in a partial result.
func (g *groups) export(columns []*column.Vector, slot int32) {
	columns[0].AppendInt(g.counts[slot])
	for c, acc := range g.accumulators {
		v := columns[1+c]
		v.Data = acc.Export(v.Data, slot)
		v.EndBytes()
	}
}

// merge folds row i of a partial result into slots[i].
func (g *groups) merge(slots []int32, b *column.Batch) error {
	columns := b.Columns[g.Keys:]
	for i, slot := range slots {
		g.counts[slot] += columns[0].Ints[i]
	}
	for c, acc := range g.accumulators {
		for i, slot := range slots {
			if err := acc.Merge(slot, columns[1+c].Bytes(i)); err != nil {
				return sqlerr.New(sqlerr.DataCorrupted, "a partial state of %s is damaged: %v", g.Calls[c].Name, err)
			}
		}
	}
	return nil
}

// appendRow appends a group's key and results to out. If a call has no result, it appends nothing.
func (g *groups) appendRow(out *column.Batch, key []byte, slot int32, weight int64) error {
	results := out.Columns[g.Keys:]
	for c, acc := range g.accumulators {
		if err := acc.Result(results[c], slot); err != nil {
			for _, v := range results[:c] {
				v.Truncate(out.Rows)
			}
			return err
		}
	}
	column.DecodeRow(out.Columns[:g.Keys], key)
	out.EndRow(weight)
	return nil
}

func (g *groups) clear(slot int32) {
	for _, acc := range g.accumulators {
		acc.Clear(slot)
	}
}

func (g *groups) Resize(slots int) {
	g.counts, g.touched = resized(g.counts, slots), resized(g.touched, slots)
	for _, acc := range g.accumulators {
		acc.Resize(slots)
	}
}

// resized cuts s to length n, or extends it with zero values.
func resized[T any](s []T, n int) []T {
	kept := min(len(s), n)
	s = slices.Grow(s, n-kept)[:n]
	clear(s[kept:])
	return s
}

func (g *groups) Empty(slot int32) bool { return g.counts[slot] == 0 }

func (g *groups) Size() int {
	size := 9 * len(g.counts)
	for _, acc := range g.accumulators {
		size += acc.Size()
	}
	return size
}

func (g *groups) Save(slot int32, w *state.Writer) {
	if g.Empty(slot) {
		w.Delete(nil)
		return
	}
	w.Set(nil, g.encode(slot))
}

// encode returns a group's record, which is valid until the next call.
func (g *groups) encode(slot int32) []byte {
	g.record = binary.AppendVarint(g.record[:0], g.counts[slot])
	for _, acc := range g.accumulators {
		g.scratch = acc.Export(g.scratch[:0], slot)
		g.record = state.AppendSized(g.record, g.scratch)
	}
	return g.record
}

func (g *groups) Load(slot int32, _, record []byte) error { return g.mergeRecord(slot, record) }

// mergeRecord folds what encode has given into a slot.
func (g *groups) mergeRecord(slot int32, record []byte) error {
	count, n := binary.Varint(record)
	g.counts[slot], record = g.counts[slot]+count, record[n:]
	for c, acc := range g.accumulators {
		var exported []byte
		exported, record, _ = state.CutSized(record)
		if err := acc.Merge(slot, exported); err != nil {
			return fmt.Errorf("the stored state of %s is damaged: %w", g.Calls[c].Name, err)
		}
	}
	return nil
}
