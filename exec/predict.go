package exec

import (
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/udf"
)

// predict adds a named model's prediction to each row.
//
// On the model's own stream a row must see exactly the examples before it, some
// of which belong to the same epoch and are not learned yet. The operator then
// teaches those to private copies of the model as it goes.
type predict struct {
	*site
	spec  *plan.Predict
	model *Model
	// remembered maps each row to the predictions emitted for it.
	remembered *state.Slices[*rowSet]

	// copies holds private models by key: those that have run ahead in this
	// epoch, or, in a one-shot query, all that it has used.
	copies map[string]*ml.Model
	ahead  lookahead

	keys, features, identity []*column.Vector
	key, encoded             []byte
	out                      *column.Batch
	view                     column.Batch
}

// lookahead is a place in the model's staged examples.
type lookahead struct {
	batch, row int
	// reached is the ordinal before which all examples have been taught.
	reached int64
	args    []*column.Vector
}

func newPredict(s *site) (*predict, error) {
	p := &predict{site: s, spec: s.node.Predict, copies: map[string]*ml.Model{}, out: s.newBatch()}
	if p.model = s.flow.config.Model(p.spec.Model); p.model == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "model %q does not exist", p.spec.Name)
	}
	var err error
	if p.spec.Remember {
		p.remembered, err = openState(s, 0, func() *rowSet { return new(rowSet) })
	}
	return p, err
}

func (p *predict) push(_ int, b *column.Batch) error {
	p.keys, p.features = b.Pick(p.keys[:0], p.spec.Keys), b.Pick(p.features[:0], p.spec.Features)
	if p.spec.Remember {
		return p.pushChanges(b)
	}
	predictions := p.out.Columns[len(b.Columns)]
	predictions.Reset()
	for i := range b.Rows {
		if err := p.judge(b, i, predictions); err != nil {
			return err
		}
	}
	p.view = column.Batch{Columns: append(append(p.view.Columns[:0], b.Columns...), predictions), Rows: b.Rows, Weights: b.Weights}
	return p.emit(&p.view)
}

// pushChanges judges each inserted row, and gives each retracted one the value it had.
func (p *predict) pushChanges(b *column.Batch) error {
	table := p.remembered.At(0)
	prediction := p.out.Columns[len(b.Columns):]
	p.identity = append(p.identity[:0], b.Columns...)
	if p.spec.Ordinal != nil {
		p.identity = slices.Delete(p.identity, *p.spec.Ordinal, *p.spec.Ordinal+1)
	}
	for i := range b.Rows {
		p.encoded = column.EncodeRow(p.encoded[:0], p.identity, i)
		slot, err := table.Modify(p.encoded, state.Hash(p.encoded))
		if err != nil {
			return err
		}
		for left := b.Weight(i); left != 0; {
			weight := left
			if left > 0 {
				if err := p.judge(b, i, prediction[0]); err != nil {
					return err
				}
			} else {
				value, count := anyRow(table.Contents, slot)
				column.DecodeRow(prediction, value)
				weight = max(left, -count)
			}
			p.encoded = column.EncodeRow(p.encoded[:0], prediction, p.out.Rows)
			table.Contents.add(slot, p.encoded, weight)
			for c, v := range b.Columns {
				p.out.Columns[c].AppendRow(v, i)
			}
			p.out.EndRow(weight)
			left -= weight
		}
	}
	return p.flush(p.out)
}

// anyRow returns a row that is present in a slot.
func anyRow(rows *rowSet, slot int32) (row []byte, weight int64) {
	for e := rows.first(slot); e != 0; {
		if row, weight, e = rows.entry(e); weight > 0 {
			return row, weight
		}
	}
	panic("exec: a row was retracted that predict never judged")
}

func (p *predict) judge(b *column.Batch, i int, out *column.Vector) error {
	if p.spec.OwnStream && p.model.live && p.readsLiveStream() {
		if err := p.teachBefore(b.Columns[*p.spec.Ordinal].Ints[i]); err != nil {
			return err
		}
	}
	p.key = column.EncodeKey(p.key[:0], p.keys, i)
	learner, err := p.learner(p.key, p.flow.config.Store == nil)
	if learner == nil {
		out.AppendNull()
	} else {
		learner.Predict(p.features, i, out)
	}
	return err
}

func (p *predict) readsLiveStream() bool {
	for i, in := range p.flow.plan.Inputs {
		if in.Relation == p.model.training.Stream && !p.flow.epoch.Inputs[i].Live {
			return false
		}
	}
	return true
}

// learner returns the model of a key, or nil. If private is set, it is a copy.
func (p *predict) learner(key []byte, private bool) (*ml.Model, error) {
	if learner, ok := p.copies[string(key)]; ok {
		return learner, nil
	}
	learner, err := p.model.learner(key, private)
	if private && learner != nil {
		p.copies[string(key)] = learner
	}
	return learner, err
}

// teachBefore brings the private copies up to the given row of the stream.
func (p *predict) teachBefore(ordinal int64) error {
	if ordinal < p.ahead.reached {
		p.rewind()
	}
	at, training := &p.ahead, p.model.training
	at.reached = ordinal
	for ; at.batch < len(p.model.staged); at.batch, at.row = at.batch+1, 0 {
		b := p.model.staged[at.batch]
		at.args = at.args[:0]
		for _, arg := range training.Calls[0].Args {
			at.args = append(at.args, b.Columns[arg.Column])
		}
		examples := udf.TrainingExamples(at.args)
		for ; at.row < b.Rows; at.row++ {
			if b.Columns[len(b.Columns)-1].Ints[at.row] >= ordinal {
				return nil
			}
			p.key = column.EncodeKey(p.key[:0], b.Columns[:training.Keys], at.row)
			learner, err := p.learner(p.key, true)
			if learner == nil && err == nil {
				learner, err = ml.New(p.model.spec)
				p.copies[string(p.key)] = learner
			}
			if err != nil {
				return err
			}
			for range b.Weight(at.row) {
				learner.Learn(&examples, at.row)
			}
		}
	}
	return nil
}

func (p *predict) rewind() {
	clear(p.copies)
	p.ahead = lookahead{args: p.ahead.args}
}

func (p *predict) finish() error {
	if p.flow.config.Store != nil {
		p.rewind()
	}
	return nil
}
