package exec

import (
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/column"
)

// exchange sends each row to the worker that owns its key. It is pushed to in
// one stage and finishes in the next, where it emits what all workers sent it.
type exchange struct {
	*site
	outgoing []buffer // by receiver
	rows     [][]int32
	keys     keyList
}

func newExchange(s *site) *exchange {
	return &exchange{site: s, outgoing: make([]buffer, s.share.Workers), rows: make([][]int32, s.share.Workers)}
}

func (x *exchange) push(_ int, b *column.Batch) error {
	if x.share.Workers == 1 {
		return x.emit(b)
	}
	x.keys.fill(b, x.node.Exchange.Keys)
	for i, hash := range x.keys.hashes {
		owner := state.Owner(hash, x.share.Workers)
		x.rows[owner] = append(x.rows[owner], int32(i))
	}
	for owner, rows := range x.rows {
		x.rows[owner] = scratch.Emptied(rows)
		if len(rows) > 0 {
			if err := x.keep(&x.outgoing[owner], b, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// waiting counts the rows that this worker has sent and nobody has emitted yet.
func (x *exchange) waiting() int {
	rows := 0
	for i := range x.outgoing {
		rows += x.outgoing[i].rows
	}
	return rows
}

func (x *exchange) finish() error {
	for _, sender := range x.flow.workers {
		incoming := &sender.sites[x.index].op.(*exchange).outgoing[x.share.Worker]
		for _, b := range incoming.batches() {
			if err := x.emit(b); err != nil {
				return err
			}
		}
		incoming.reset()
	}
	return nil
}
