package file

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
)

const (
	// maxRecord bounds the bytes of a record with its line end.
	maxRecord = 16 << 20
	// overlongPayload is how much of a longer record is reported.
	overlongPayload = 1 << 10
)

// reader decodes one range of one file into chunks. Where records start and end
// depends on the text alone, so any two readers of a file agree on positions.
type reader struct {
	connectors.Range
	request connectors.ReadRequest
	emit    func(*connectors.Chunk) error
	text    *window
	stream  format.Stream
	// line counts the lines before the window.
	line int64

	// chunk is being filled. Its rows lie in chunkText, where origins say.
	chunk     connectors.Chunk
	chunkText []byte
	origins   []origin
}

// origin is where a row came from.
type origin struct {
	start, end int32
	line       int64
}

func (r *reader) run(ctx context.Context) error {
	if err := r.begin(ctx); err != nil {
		return cmp.Or(ctx.Err(), readError(r.Partition, err))
	}
	w := r.text
	r.chunk = connectors.Chunk{Partition: r.Partition, Record: r.record}
	for ctx.Err() == nil {
		start := w.offset
		starved := r.decodeChunk()
		if starved && w.offset == start && len(w.text) > maxRecord {
			if err := r.skipOverlong(ctx); err != nil {
				return cmp.Or(ctx.Err(), readError(r.Partition, err))
			}
			starved = false
		}
		ended := w.final() && len(w.text) == 0
		done := w.offset >= r.Until
		r.chunk.Last = ended && r.Until == connectors.NoEnd
		if w.offset > start || done || r.chunk.Last {
			if err := r.flush(); err != nil {
				return err
			}
		}
		switch {
		case done || r.chunk.Last:
			return nil
		case ended:
			return readError(r.Partition, errShrunk(r.Until))
		case !starved || len(w.text) > maxRecord:
		case w.end != nil:
			return readError(r.Partition, w.end)
		default:
			w.fill()
		}
	}
	return ctx.Err()
}

// begin shows the format the start of the file, and moves to the first record of the range.
func (r *reader) begin(ctx context.Context) error {
	w := r.text
	preamble, err := r.stream.Begin(w.text, w.final())
	switch {
	case err != nil && w.end != nil && !w.final():
		// The header may be wrong only because the text broke off.
		return w.end
	case err != nil:
		return err
	case r.From.Offset < int64(preamble.Bytes):
		r.From = connectors.Position{Offset: int64(preamble.Bytes), Line: int64(preamble.Lines)}
	}
	r.line = r.From.Line
	return w.skipTo(ctx, r.From.Offset)
}

// decodeChunk decodes until the chunk is full or the range is read, or else
// reports that the window holds no more whole records.
func (r *reader) decodeChunk() (starved bool) {
	if r.chunk.Batch == nil {
		r.chunk.Batch = r.request.NewBatch()
	}
	w, batch := r.text, r.chunk.Batch
	r.chunkText = w.text
	until := int(min(r.Until-w.offset, int64(len(w.text))+1))
	maxRows, final := max(r.request.MaxRows, 1), w.final()
	at := 0
	for at < until && batch.Rows+len(r.chunk.Malformed) < maxRows {
		text := w.text[at:]
		extent, err := r.stream.Next(text[:min(len(text), maxRecord)], final && len(text) <= maxRecord, batch)
		if starved = extent.Bytes == 0; starved {
			break
		}
		if err != nil {
			r.reject(text[:extent.Bytes], err.Error())
		} else if batch.Rows > len(r.origins) {
			r.origins = append(r.origins, origin{start: int32(at), end: int32(at + extent.Bytes), line: r.line})
		}
		at += extent.Bytes
		r.line += int64(extent.Lines)
	}
	w.consume(at)
	return starved
}

// skipOverlong rejects a record that does not end within maxRecord, and goes on
// at the next line. The chunk holds no rows, so the window is free to move.
func (r *reader) skipOverlong(ctx context.Context) error {
	w := r.text
	n := r.stream.LineEnd(w.text)
	detail := fmt.Sprintf("the record is longer than %d MiB", maxRecord>>20)
	if n > 0 && n <= maxRecord {
		detail += ", or it opens a quote that is never closed"
	}
	r.reject(bytes.Clone(w.text[:min(cmp.Or(n, maxRecord), overlongPayload)]), detail)
	for ; n == 0 && w.end == nil; n = r.stream.LineEnd(w.text) {
		if err := ctx.Err(); err != nil {
			return err
		}
		// The last byte may be half of a line end.
		w.consume(len(w.text) - 1)
		w.fill()
	}
	if n == 0 && !w.final() {
		return w.end
	}
	w.consume(cmp.Or(n, len(w.text)))
	r.line++
	return nil
}

// reject reports the record that starts on the present line.
func (r *reader) reject(text []byte, detail string) {
	r.chunk.Malformed = append(r.chunk.Malformed, connectors.Malformed{Record: r.recordAt(r.line, text), Detail: detail})
}

func (r *reader) record(row int) connectors.Record {
	o := r.origins[row]
	return r.recordAt(o.line, r.chunkText[o.start:o.end])
}

func (r *reader) recordAt(linesBefore int64, text []byte) connectors.Record {
	return connectors.Record{
		Position: r.Partition + ":" + strconv.FormatInt(linesBefore+1, 10),
		Payload:  bytes.TrimRight(text, "\r\n"),
	}
}

func (r *reader) flush() error {
	r.chunk.Next = connectors.Position{Offset: r.text.offset, Line: r.line}
	err := r.emit(&r.chunk)
	r.chunk.Batch, r.chunk.Malformed, r.origins = nil, nil, r.origins[:0]
	return err
}
