package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
)

const (
	// maxRecord bounds the bytes of a record with its line end.
	maxRecord = 16 << 20
	// overlongPayload is how much of a longer record is reported.
	overlongPayload = 1 << 10
)

// read decodes the records that start from out.From on and before until. It returns a
// failure to emit as it is, and any other with the name of the file.
func (c *content) read(ctx context.Context, out *output, until int64) error {
	out.discard()
	if c.container != nil {
		return c.readContainer(ctx, out, until)
	}
	r := textReader{output: out, content: c, until: until}
	return r.run(ctx)
}

// textReader decodes one range of one file of text. Where records start and end
// depends on the text alone, so any two readers of a file agree on positions.
type textReader struct {
	*output
	content *content
	until   int64
	// line counts the lines before the window.
	line int64
}

func (r *textReader) run(ctx context.Context) error {
	if err := r.begin(ctx); err != nil {
		return cmp.Or(ctx.Err(), readError(r.name, err))
	}
	w := r.content.text
	for ctx.Err() == nil {
		start := w.offset
		starved := r.decodeChunk()
		if starved && w.offset == start && len(w.text) > maxRecord {
			if err := r.skipOverlong(ctx); err != nil {
				return cmp.Or(ctx.Err(), readError(r.name, err))
			}
			starved = false
		}
		ended := w.final() && len(w.text) == 0
		done, last := w.offset >= r.until, ended && r.until == connectors.NoEnd
		if w.offset > start || done || last {
			if err := r.flush(w.textMark(), r.line, last); err != nil {
				return err
			}
		}
		switch {
		case done || last:
			return nil
		case ended:
			return readError(r.name, errShrunk(r.until))
		case !starved || len(w.text) > maxRecord:
		case w.end != nil:
			return readError(r.name, w.end)
		default:
			w.fill()
		}
	}
	return ctx.Err()
}

// begin moves to the first record of the range.
func (r *textReader) begin(ctx context.Context) error {
	preamble, err := r.content.begin(true)
	if err != nil {
		return err
	}
	from := tokenOf(r.From).mark
	if r.line = r.From.Line; r.From.Offset == 0 {
		from, r.line = mark{bytes: int64(preamble.Bytes)}, int64(preamble.Lines)
	}
	return r.content.text.reach(ctx, from)
}

// decodeChunk decodes until the chunk is full or the range is read, or else
// reports that the window holds no more whole records.
func (r *textReader) decodeChunk() (starved bool) {
	w, stream, batch := r.content.text, r.content.stream, r.batch()
	r.text = w.text
	until := int(min(r.until-w.offset, int64(len(w.text))+1))
	maxRows, final := r.request.MaxRows, w.final()
	at := 0
	for at < until && batch.Rows+len(r.chunk.Malformed) < maxRows {
		text := w.text[at:]
		if ends := stream.Rows(text, until-at, maxRows-batch.Rows-len(r.chunk.Malformed), batch); len(ends) > 0 {
			var before format.Extent
			for _, end := range ends {
				r.origins = append(r.origins, origin{start: int32(at + before.Bytes), end: int32(at + end.Bytes), linesBefore: r.line + int64(before.Lines)})
				before = end
			}
			at, r.line = at+before.Bytes, r.line+int64(before.Lines)
			continue
		}
		extent, err := stream.Next(text[:min(len(text), maxRecord)], final && len(text) <= maxRecord, batch)
		if starved = extent.Bytes == 0; starved {
			break
		}
		if err != nil {
			r.reject(r.line, text[:extent.Bytes], err.Error())
		} else if batch.Rows > len(r.origins) {
			r.origins = append(r.origins, origin{start: int32(at), end: int32(at + extent.Bytes), linesBefore: r.line})
		}
		at += extent.Bytes
		r.line += int64(extent.Lines)
	}
	if at > 0 && !endsLine(w.text[:at]) {
		r.line-- // the line end may yet be appended, and counts then
	}
	w.consume(at)
	return starved
}

func endsLine(text []byte) bool { return len(text) > 0 && isLineEnd(text[len(text)-1]) }

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// skipOverlong rejects a record that does not end within maxRecord, and goes on
// at the next line. The chunk holds no rows, so the window is free to move.
func (r *textReader) skipOverlong(ctx context.Context) error {
	w, stream := r.content.text, r.content.stream
	n := stream.LineEnd(w.text)
	detail := fmt.Sprintf("the record is longer than %d MiB", maxRecord>>20)
	if n > 0 && n <= maxRecord {
		detail += ", or it opens a quote that is never closed"
	}
	r.reject(r.line, bytes.Clone(w.text[:min(cmp.Or(n, maxRecord), overlongPayload)]), detail)
	r.line++
	return w.skipLine(ctx, stream.LineEnd)
}

// readContainer is read for a format whose positions count records.
func (c *content) readContainer(ctx context.Context, out *output, until int64) error {
	s := c.source
	var records format.ContainerReader
	at, err := c.containerMark(ctx, tokenOf(out.From).mark)
	if err == nil {
		err = c.contained(func() (err error) {
			records, err = c.container.Open(c.section(), s.fields, s.config.Zone, s.options, at.records)
			return err
		})
	}
	if err != nil {
		return cmp.Or(ctx.Err(), readError(out.name, err))
	}
	defer records.Close()

	// next is the first record of this chunk that is not yet accounted for.
	var next int64
	accept := func(until int64) {
		for ; next < until; next++ {
			out.origins = append(out.origins, origin{linesBefore: next})
		}
	}
	reject := func(record int, detail string) {
		accept(at.records + int64(record))
		out.reject(next, nil, detail)
		next++
	}
	for ended := false; !ended && at.records < until && ctx.Err() == nil; {
		next = at.records
		err := c.contained(func() error {
			n, err := records.Read(out.batch(), int(min(int64(out.request.MaxRows), until-at.records)), reject)
			if at.records += int64(n); errors.Is(err, io.EOF) {
				ended, err = true, nil
			}
			return err
		})
		if err == nil && ended && until != connectors.NoEnd && at.records < until {
			err = errChanged
		}
		if err != nil {
			return readError(out.name, err)
		}
		accept(at.records)
		if err := out.flush(at, at.records, ended && until == connectors.NoEnd); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// containerMark checks that a container still begins with the bytes that it had at a
// mark, and returns the same place with the bytes that it has now.
func (c *content) containerMark(ctx context.Context, m mark) (mark, error) {
	if m.tail != 0 {
		if err := c.text.reach(ctx, m); err != nil {
			return m, err
		}
	}
	err := c.text.skipTo(ctx, max(c.info.Size(), c.text.offset))
	now := c.text.textMark()
	now.records = m.records
	return now, err
}
