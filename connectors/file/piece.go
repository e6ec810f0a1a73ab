package file

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/crew"
	"github.com/headwater-sql/headwater/connectors/format"
)

const (
	// maxRecord bounds the bytes of a record with its line end.
	maxRecord = 16 << 20
	// overlongPayload is how much of a longer record is reported.
	overlongPayload = 1 << 10
)

// textReader decodes one range of one file of text, a window at a time. Where records start
// and end depends on the text alone, so any two readers of a file agree on positions.
type textReader struct {
	out     *output
	content *content
	until   int64
	// stuck is set if the window held no whole record, and finished once it is past the range.
	stuck, finished bool
	// line counts the lines that have been delivered, and those before the range.
	line int64
}

func (r *textReader) run(ctx context.Context, cores *crew.Cores) error {
	if err := r.begin(ctx); err != nil {
		return cmp.Or(ctx.Err(), readError(r.out.name, err))
	}
	w, pieces := r.content.text, []*piece(nil)
	defer func() {
		for _, p := range pieces {
			if p.buffer != w.pooled {
				buffers.Put(p.buffer)
			}
		}
	}()
	early := func() bool { return r.out.request.IsAhead(r.out.Partition) }
	return cores.Run(ctx, early, func() crew.Hand {
		p := &piece{reader: r, stream: r.content.stream, buffer: w.pooled}
		if pieces = append(pieces, p); len(pieces) > 1 {
			p.stream, p.buffer = p.stream.Fork(), buffers.Get().(*[bufferSize]byte)
		}
		p.stream.Screen(r.out.request.Screen, r.out.metadata)
		return p
	})
}

// begin moves to the first record of the range.
func (r *textReader) begin(ctx context.Context) error {
	preamble, err := r.content.begin(true)
	if err != nil {
		return err
	}
	start := r.out.From
	from := tokenOf(start).mark
	if r.line = start.Line; start.Offset == 0 {
		from, r.line = mark{bytes: int64(preamble.Bytes)}, int64(preamble.Lines)
	}
	return r.content.text.reach(ctx, from)
}

// pass moves the window past the records of a piece.
func (r *textReader) pass(size int) {
	w := r.content.text
	w.consume(size)
	r.stuck, r.finished = size == 0, w.offset >= r.until || w.final() && len(w.text) == 0 && r.until == connectors.NoEnd
}

// piece is the whole records of one window, and the hand that works on them.
type piece struct {
	reader *textReader
	stream format.Stream
	buffer *[bufferSize]byte

	// text is all that the window held, from offset on and after behind. If final is set, the
	// file's text ends with it. The piece is the records that start before size.
	text, behind []byte
	offset       int64
	final        bool
	size         int
	// exhausted is set if the file had no more text for now.
	exhausted bool
	// A piece that is alone is not cut beforehand, and ends where its decoding does.
	alone bool

	// decoded is how far that has come. The first ready parts await delivery.
	decoded format.Extent
	done    bool
	parts   [crew.Ahead]part
	ready   int
}

// part is as much of a piece as goes into one chunk.
type part struct {
	draft
	end format.Extent
}

func (p *piece) Take(ctx context.Context, alone bool) (bool, error) {
	r, w := p.reader, p.reader.content.text
	overlong := r.stuck && len(w.text) > maxRecord
	switch {
	case r.finished:
		return false, nil
	case r.stuck && !overlong && w.final():
		return false, readError(r.out.name, errShrunk(r.until))
	case r.stuck && !overlong && w.end != nil:
		return false, readError(r.out.name, w.end)
	case w.pooled == p.buffer:
		w.fill()
	default:
		w.fillElsewhere(p.buffer)
	}
	if p.decoded, p.done = (format.Extent{}), false; overlong {
		if err := p.skipOverlong(ctx); err != nil {
			return false, cmp.Or(ctx.Err(), readError(r.out.name, err))
		}
	}
	p.text, p.behind, p.offset, p.final = w.text, append(p.behind[:0], w.behind...), w.offset, w.final()
	p.exhausted = w.end != nil
	if p.size, p.alone = len(w.text), alone; !alone {
		if !p.final || p.size > maxRecord {
			p.size = w.whole(p.stream)
		}
		r.pass(p.size)
	}
	return true, nil
}

// skipOverlong rejects a record that does not end within maxRecord, and goes on at the next line.
func (p *piece) skipOverlong(ctx context.Context) error {
	w := p.reader.content.text
	n := p.stream.LineEnd(w.text)
	detail := fmt.Sprintf("the record is longer than %d MiB", maxRecord>>20)
	if n > 0 && n <= maxRecord {
		detail += ", or it opens a quote that is never closed"
	}
	p.parts[0].reject(0, bytes.Clone(w.text[:min(cmp.Or(n, maxRecord), overlongPayload)]), detail)
	p.decoded.Lines++
	return w.skipLine(ctx, p.stream.LineEnd)
}

func (p *piece) Decode(context.Context) {
	for p.ready = 0; !p.done && p.ready < len(p.parts); p.ready++ {
		part := &p.parts[p.ready]
		p.done = p.decodeChunk(&part.draft)
		part.end = p.decoded
	}
}

// decodeChunk decodes until the chunk is full, or else reports that the piece is done.
func (p *piece) decodeChunk(d *draft) (done bool) {
	batch, maxRows := d.rows(p.reader.out), p.reader.out.request.MaxRows
	until := int(min(p.reader.until-p.offset, int64(p.size)))
	for d.text = p.text; p.decoded.Bytes < until && d.records() < maxRows; {
		at := p.decoded
		text := p.text[at.Bytes:]
		if ends := p.stream.Rows(text, until-at.Bytes, maxRows-d.records(), batch); len(ends) > 0 {
			p.decoded = d.accept(at, ends...)
			continue
		}
		extent, err := p.stream.Next(text[:min(len(text), maxRecord)], p.final && len(text) <= maxRecord, batch)
		switch {
		case extent.Bytes == 0:
			return true
		case err != nil:
			d.reject(int64(at.Lines), text[:extent.Bytes], err.Error())
		case batch.Rows > len(d.origins):
			d.accept(at, extent)
		}
		if p.decoded = at.Plus(extent); !endsLine(text[:extent.Bytes]) {
			p.decoded.Lines-- // the line end may yet be appended, and counts then
		}
	}
	return p.decoded.Bytes >= until
}

// accept notes the origins of rows that follow one another from a place, and returns the place after them.
func (d *draft) accept(from format.Extent, ends ...format.Extent) format.Extent {
	first, at := len(d.origins), from
	d.origins = slices.Grow(d.origins, len(ends))[:first+len(ends)]
	origins := d.origins[first:][:len(ends)]
	for i, end := range ends {
		o := &origins[i]
		o.start, o.linesBefore = int32(at.Bytes), int64(at.Lines)
		at = from.Plus(end)
		o.end = int32(at.Bytes)
	}
	return at
}

func (p *piece) Deliver(ctx context.Context) error {
	r, out := p.reader, p.reader.out
	for from := 0; ; p.Decode(ctx) {
		for i := range p.ready {
			part := &p.parts[i]
			end := part.end.Bytes
			p.behind = keepTail(p.behind, p.text[from:end])
			last := p.final && end == len(p.text) && r.until == connectors.NoEnd
			out.draft, part.draft, out.firstLine = part.draft, out.draft, r.line
			out.drained = p.done && i == p.ready-1 && p.exhausted
			if err := ctx.Err(); err != nil {
				return err
			} else if end == from && out.records() == 0 && p.offset+int64(end) < r.until && !last {
				out.discard()
			} else if err := out.flush(markAfter(p.offset+int64(end), p.behind), r.line+int64(part.end.Lines), last); err != nil {
				return err
			}
			from = end
		}
		if p.done {
			break
		}
	}
	if r.line += int64(p.decoded.Lines); p.alone {
		r.pass(p.decoded.Bytes)
	}
	p.text = nil // after a long record it is large, and the hand may now rest for good
	return nil
}
