package exec

import (
	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/udf"
)

// keptPartBytes bounds each generation of the parts that a partial aggregate remembers.
const keptPartBytes = 16 << 20

// rounds lets a partial aggregate train in parts. A round lasts from one drain to
// the next. A key's part goes on from the whole model, if this node has a copy,
// and from its part in the last round. Losing either, as in a restart, costs
// accuracy for a while and no rows.
type rounds struct {
	trainer *udf.Trainer
	// begun has the slots that have learned rows here in this round.
	begun []int32
	// recent has the last parts by key. When it is full it becomes older.
	recent, older map[string]*ml.Model
	bytes         int
	// resets is that of the whole model when those were learned.
	resets int
}

func roundsOf(g *groups) (all []*rounds) {
	for _, acc := range g.accumulators {
		if trainer, ok := acc.(*udf.Trainer); ok {
			all = append(all, &rounds{trainer: trainer, recent: map[string]*ml.Model{}})
		}
	}
	return all
}

// beginParts gives each of the slots that is still empty its part.
func (p *partial) beginParts(r *rounds) error {
	model := p.wholeModel()
	if model != nil && model.resets != r.resets {
		r.forget()
		r.resets = model.resets
	}
	for _, slot := range p.slots {
		if r.trainer.Model(slot) != nil {
			continue
		}
		key, whole := p.keyOf(slot), r.trainer.Blank()
		if model != nil {
			copied, err := model.learner(key, true)
			if err != nil {
				return err
			}
			if copied != nil {
				whole = copied
			}
		}
		previous, ok := r.recent[string(key)]
		if !ok {
			previous = r.older[string(key)]
		}
		r.trainer.Set(slot, whole.Part(previous))
		r.begun = append(r.begun, slot)
	}
	return nil
}

func (p *partial) keyOf(slot int32) []byte {
	return column.EncodeKey(nil, p.keys.entries.Columns, int(slot))
}

func (p *partial) wholeModel() *Model {
	if id, find := p.node.Partial.Model, p.flow.config.Model; id != 0 && find != nil {
		return find(id)
	}
	return nil
}

// endParts remembers the parts, which have been sent.
func (p *partial) endParts(r *rounds) {
	for _, slot := range r.begun {
		key, part := string(p.keyOf(slot)), r.trainer.Model(slot)
		if _, known := r.recent[key]; !known {
			if r.bytes += 2 * part.Size(); r.bytes > keptPartBytes {
				r.recent, r.older, r.bytes = map[string]*ml.Model{}, r.recent, 2*part.Size()
			}
		}
		r.recent[key] = part
	}
	r.begun = r.begun[:0]
	if model := p.wholeModel(); model != nil && model.paused {
		r.forget() // the whole drops these parts, so later ones must not go on from them
	}
}

func (r *rounds) forget() { r.recent, r.older, r.bytes = map[string]*ml.Model{}, nil, 0 }
