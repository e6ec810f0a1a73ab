package exec

import (
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/column"
)

// partialGroups is how many groups a partial aggregate gathers before it emits
// them early. It keeps the table within the processor's cache.
const partialGroups = 1 << 15

// partial aggregates whatever rows reach its worker, so that one row for each
// group crosses the exchange or the link that follows.
type partial struct {
	*site
	keys   dictionary
	groups *groups
	slots  []int32
	out    *column.Batch
	rounds []*rounds
}

func newPartial(s *site) (*partial, error) {
	g, err := newGrouping(s.node.Partial.Grouping, s.flow.scope.Zone)
	if err != nil {
		return nil, err
	}
	groups := g.newGroups()
	return &partial{site: s, groups: groups, out: s.newBatch(), rounds: roundsOf(groups)}, nil
}

func (p *partial) push(input int, b *column.Batch) error {
	p.slots = scratch.Sized(p.slots, b.Rows)
	p.keys.number(b.Columns[:p.groups.Keys], p.slots)
	p.groups.Resize(p.keys.len())
	if err := p.fold(input, b); err != nil {
		return err
	}
	if p.keys.len() >= partialGroups {
		return p.drain()
	}
	return nil
}

func (p *partial) fold(input int, b *column.Batch) error {
	if input > 0 || p.node.Partial.Results {
		return p.groups.merge(p.slots, b)
	}
	for _, r := range p.rounds {
		if err := p.beginParts(r); err != nil {
			return err
		}
	}
	p.groups.add(p.slots, b)
	return nil
}

func (p *partial) finish() error {
	if p.spared {
		for _, b := range p.panes.results[p.share.Worker].batches() {
			if err := p.emit(b); err != nil {
				return err
			}
		}
	}
	if p.flow.epoch.Hold || p.keys.len() == 0 {
		return nil
	}
	return p.drain()
}

func (p *partial) drain() error {
	for from := 0; from < p.keys.len(); from += p.flow.config.BatchRows {
		if err := p.send(); err != nil {
			return err
		}
		p.out.Rows = min(p.keys.len()-from, p.flow.config.BatchRows)
		for c, v := range p.keys.entries.Columns {
			p.out.Columns[c].AppendRange(v, from, from+p.out.Rows)
		}
		for slot := from; slot < from+p.out.Rows; slot++ {
			if err := p.give(p.out.Columns[p.groups.Keys:], int32(slot)); err != nil {
				return err
			}
		}
	}
	for _, r := range p.rounds {
		p.endParts(r)
	}
	p.keys.reset()
	p.groups.Resize(0)
	return p.send()
}

func (p *partial) send() error {
	if p.panes != nil && p.panes.lends && p.out.Rows > 0 {
		if err := p.keep(&p.panes.results[p.share.Worker], p.out, nil); err != nil {
			return err
		}
	}
	return p.flush(p.out)
}

func (p *partial) give(columns []*column.Vector, slot int32) error {
	if !p.node.Partial.Results {
		p.groups.export(columns, slot)
		return nil
	}
	for c, acc := range p.groups.accumulators {
		if err := acc.Result(columns[c], slot); err != nil {
			return err
		}
	}
	return nil
}

// ownBytes matters for aggregates that keep their inputs, such as count(DISTINCT x).
func (p *partial) ownBytes() int64 { return int64(p.groups.Size()) }
