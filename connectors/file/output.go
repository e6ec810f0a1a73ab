package file

import (
	"bytes"
	"strconv"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// The names that FROM METADATA takes.
const (
	fileMetadata = "file"
	lineMetadata = "line"
)

func (s *source) Metadata() map[string][]types.Kind {
	return map[string][]types.Kind{fileMetadata: {types.Text}, lineMetadata: {types.Int8}}
}

// output gathers the records of one range of one file into chunks.
type output struct {
	// Range.From moves on with each chunk.
	connectors.Range
	// name is the file as the user knows it.
	name     string
	request  connectors.ReadRequest
	emit     func(*connectors.Chunk) error
	metadata map[int]string
	// annotate, if set, adds to the token of each chunk.
	annotate func(*token)
	// drained is set if the next chunk has all the text that there is for now.
	drained bool

	draft
	// firstLine is the one from which the draft counts lines.
	firstLine int64
	chunk     connectors.Chunk
}

// draft is the records of a chunk that has yet to be emitted.
type draft struct {
	batch *column.Batch
	// data has the columns of batch that the file fills.
	data column.Batch
	// origins say where the rows lie in text.
	origins  []origin
	text     []byte
	rejected []rejection
}

type rejection struct {
	linesBefore int64
	text        []byte
	detail      string
}

// origin is where a row came from. In a container, lines are records.
type origin struct {
	start, end  int32
	linesBefore int64
}

func (s *source) newOutput(r connectors.Range, name string, req connectors.ReadRequest, emit func(*connectors.Chunk) error) *output {
	req.MaxRows = max(req.MaxRows, 1)
	o := &output{Range: r, name: name, request: req, emit: emit, metadata: s.config.Metadata}
	o.chunk = connectors.Chunk{Partition: r.Partition, Record: o.record}
	return o
}

// rows returns the batch that records are decoded into.
func (d *draft) rows(o *output) *column.Batch {
	if d.batch == nil {
		d.batch = o.request.NewBatch()
		d.data = column.Batch{Columns: d.data.Columns[:0]}
		for i, v := range d.batch.Columns {
			if _, ours := o.metadata[i]; !ours {
				d.data.Columns = append(d.data.Columns, v)
			}
		}
	}
	return &d.data
}

func (d *draft) reject(linesBefore int64, text []byte, detail string) {
	d.rejected = append(d.rejected, rejection{linesBefore, text, detail})
}

func (d *draft) records() int { return len(d.origins) + len(d.rejected) }

func (o *output) record(row int) connectors.Record {
	at := o.origins[row]
	return o.recordAt(at.linesBefore, o.text[at.start:at.end])
}

func (o *output) recordAt(linesBefore int64, text []byte) connectors.Record {
	return connectors.Record{
		Position: o.name + ":" + strconv.FormatInt(o.firstLine+linesBefore+1, 10),
		Payload:  bytes.TrimRight(text, "\r\n"),
	}
}

// flush emits the chunk, which ends at a mark.
func (o *output) flush(at mark, lines int64, last bool) error {
	t := token{mark: at}
	if o.annotate != nil {
		o.annotate(&t)
	}
	return o.send(t.position(lines), last)
}

func (o *output) send(next connectors.Position, last bool) error {
	rows := o.rows(o).Rows
	b := o.batch
	b.Rows = rows
	for i, name := range o.metadata {
		if v := b.Columns[i]; v != nil && name == fileMetadata {
			for range rows {
				v.AppendString(o.name)
			}
		} else if v != nil {
			for _, at := range o.origins {
				v.AppendInt(o.firstLine + at.linesBefore + 1)
			}
		}
	}
	o.chunk.Batch, o.chunk.Malformed, o.chunk.Next, o.chunk.Last = b, nil, next, last
	o.chunk.More = !last && !o.drained && next.Offset < o.Until
	for _, r := range o.rejected {
		o.chunk.Malformed = append(o.chunk.Malformed, connectors.Malformed{Record: o.recordAt(r.linesBefore, r.text), Detail: r.detail})
	}
	err := o.emit(&o.chunk)
	if o.discard(); err == nil {
		o.From = next
	}
	return err
}

// discard forgets the records since the last chunk.
func (o *output) discard() {
	o.batch, o.text, o.rejected, o.origins, o.firstLine = nil, nil, nil, o.origins[:0], 0
}

// end emits a chunk that passes over whatever is left of the range.
func (o *output) end() error {
	if o.Until == connectors.NoEnd {
		return o.send(o.From, true)
	}
	return o.send(connectors.Position{Offset: o.Until}, false)
}

// lose deals with a file whose unread records are gone. The cause names it.
func (o *output) lose(cause error) error {
	if !o.request.SkipLost {
		return connectors.Stop(cause)
	}
	o.discard()
	o.reject(o.From.Line, nil, cause.Error())
	return o.end()
}
