package streaming

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/options"
)

// lead is how many transfers may be under way beyond what the slowest reader has seen.
const lead = 8

// pace holds transfers back until the readers have nearly caught up. So each
// reader meets many states, however the goroutines are scheduled, while writes
// and reads still overlap.
type pace struct {
	mu      sync.Mutex
	started int
	seen    []int
	// changed is closed and replaced when a reader has seen more.
	changed chan struct{}
}

// newPace returns a pace that admits nothing until every reader has reported.
func newPace(readers int) *pace {
	return &pace{seen: slices.Repeat([]int{-lead}, readers), changed: make(chan struct{})}
}

// admit waits until some more transfers may start.
func (p *pace) admit(ctx context.Context, transfers int) error {
	for {
		p.mu.Lock()
		changed, free := p.changed, p.started+transfers <= slices.Min(p.seen)+lead
		if free {
			p.started += transfers
		}
		p.mu.Unlock()
		if free {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// report says how many transfers a reader has seen.
func (p *pace) report(reader, transfers int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen[reader] = transfers
	close(p.changed)
	p.changed = make(chan struct{})
}

// filePace governs the next source made with connector = 'paced_file'.
var filePace atomic.Pointer[pace]

func init() {
	connectors.RegisterSource("paced_file", func(c connectors.Config) (connectors.Source, error) {
		c.Options = options.NewReader(map[string]string{"connector": "file", "path": c.Options.Required("path"), "format": "json"})
		files, err := connectors.NewSource(c)
		return pacedSource{files, filePace.Load()}, err
	})
}

// pacedSource is a source whose rows wait for a pace. Left alone, a file would
// be read to its end before the second view of it was made.
type pacedSource struct {
	connectors.Source
	pace *pace
}

func (s pacedSource) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	return s.Source.Read(ctx, req, func(c *connectors.Chunk) error {
		if err := s.pace.admit(ctx, c.Batch.Rows); err != nil {
			return err
		}
		return emit(c)
	})
}
