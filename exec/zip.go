package exec

import (
	"iter"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/udf"
)

// zip applies several table functions to each row, in step. An expander pushes its
// rows, so each runs as a coroutine: none is ever more than one row ahead, however
// many it has to give.
type zip struct {
	expand
	lanes []lane
}

// lane is one call of a zip.
type lane struct {
	expander      udf.Expander
	args, results []*column.Vector
	// next has the call add a row to results, and reports whether it had one. After
	// false, it goes on to the next row of the input.
	next func() (added, _ bool)
	// running is set while the call may have more for the current row. Clearing it ends the call.
	running bool
	err     error
}

func newZip(s *site) (*zip, error) {
	z := &zip{expand: expand{site: s, out: s.newBatch(), blanks: blanksFor(s, s.node.Zip.Unread)}}
	results := z.out.Columns[len(s.inputFields(0)):]
	for _, call := range s.node.Zip.Calls {
		expander, width := udf.Expander(giveArguments), len(call.Args)
		if call.Name != "" {
			f, err := tableFunction(call)
			if err != nil {
				return nil, err
			}
			expander, width = f.New(), len(f.Results)
		}
		z.lanes, results = append(z.lanes, lane{expander: expander, results: results[:width]}), results[width:]
	}
	return z, nil
}

func giveArguments(_ *udf.Call, args []*column.Vector, row int, out []*column.Vector, added func() bool) error {
	for i, arg := range args {
		out[i].AppendRow(arg, row)
	}
	added()
	return nil
}

// start makes the coroutine for a batch, and returns the function that ends it.
func (l *lane) start(call *udf.Call) (stop func()) {
	l.next, stop = iter.Pull(func(yield func(bool) bool) {
		open := true
		added := func() bool {
			open = open && yield(true)
			return open && l.running
		}
		for row := 0; row < call.Rows && open; row++ {
			l.err = l.expander(call, l.args, row, l.results, added)
			open = open && yield(false)
		}
	})
	return stop
}

func (z *zip) push(_ int, b *column.Batch) error {
	call := udf.Call{Context: z.flow.ctx, Rows: b.Rows, Zone: z.flow.scope.Zone, Now: z.flow.scope.Now}
	for i := range z.lanes {
		l := &z.lanes[i]
		l.args = b.Pick(l.args[:0], z.node.Zip.Calls[i].Args)
		defer l.start(&call)()
	}
	most := z.repeat(b)
	for row := range b.Rows {
		if err := z.expandRow(b, row, most); err != nil {
			return err
		}
	}
	return z.send()
}

func (z *zip) expandRow(b *column.Batch, row, most int) error {
	for i := range z.lanes {
		z.lanes[i].running = true
	}
	for ordinal := int64(1); ; ordinal++ {
		some, cause := z.advance()
		if cause != nil {
			z.abandon()
			return z.fail(z.inputFields(0), b, row, cause)
		}
		if !some {
			return nil
		}
		if z.node.Zip.Ordinality {
			z.out.Columns[len(z.out.Columns)-1].AppendInt(ordinal)
		}
		if z.rows = append(z.rows, int32(row)); z.pad() >= batchBytes || len(z.rows) >= most {
			if err := z.send(); err != nil {
				return err
			}
		}
	}
}

// advance asks each running call for a row.
func (z *zip) advance() (some bool, err error) {
	for i := range z.lanes {
		if l := &z.lanes[i]; l.running {
			if l.running, _ = l.next(); l.running {
				some = true
			} else if err == nil {
				err = l.err
			}
		}
	}
	return some, err
}

// pad gives NULLs to the calls that have ended, and returns the bytes that all have given.
func (z *zip) pad() (bytes int) {
	for i := range z.lanes {
		for _, v := range z.lanes[i].results {
			if bytes += len(v.Data); !z.lanes[i].running {
				v.AppendNull()
			}
		}
	}
	return bytes
}

// abandon ends the calls that are running, and takes back the row that they added.
func (z *zip) abandon() {
	for i := range z.lanes {
		l := &z.lanes[i]
		for more := l.running; more; more, _ = l.next() {
			l.running = false
		}
		for _, v := range l.results {
			v.Truncate(len(z.rows))
		}
	}
}
