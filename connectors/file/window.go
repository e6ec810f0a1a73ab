package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/headwater-sql/headwater/connectors/format"
)

// bufferSize lets the text stay in a core's cache between reading and decoding.
// It also bounds what a format sees of the start of a file.
const bufferSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// window slides over the decoded text of a file.
type window struct {
	file   io.ReaderAt
	in     decoded
	pooled *[bufferSize]byte

	// text is what has been read and not consumed. It lies in buffer, and starts
	// at offset in the whole text.
	buffer, text []byte
	offset       int64
	// behind is the last tailSize bytes before text.
	behind []byte
	// end is why nothing follows text: io.EOF or a failure. It is nil if more may.
	end error
}

// newWindow returns a window on the start of some text of a file.
func newWindow(file io.ReaderAt, in decoded) *window {
	w := &window{file: file, in: in, pooled: buffers.Get().(*[bufferSize]byte), behind: make([]byte, 0, 2*tailSize)}
	w.fill()
	return w
}

// final reports whether the whole text ends where the window does.
func (w *window) final() bool { return w.end != nil && errors.Is(w.end, io.EOF) }

// broken returns the failure that ended the text early, if any.
func (w *window) broken() error {
	if w.final() {
		return nil
	}
	return w.end
}

func (w *window) consume(n int) {
	w.behind = keepTail(w.behind, w.text[:n])
	w.text = w.text[n:]
	w.offset += int64(n)
}

// fill moves the text to the start of the buffer and reads until that is full.
// The buffer grows for a long record, to just beyond the longest that is allowed.
func (w *window) fill() {
	switch {
	case len(w.text) < bufferSize/2:
		w.buffer = w.pooled[:]
	case len(w.text) > len(w.buffer)/2 && len(w.buffer) <= maxRecord:
		w.buffer = make([]byte, min(4*len(w.buffer), maxRecord+bufferSize))
	}
	n := copy(w.buffer, w.text)
	for n < len(w.buffer) && w.end == nil {
		var read int
		read, w.end = w.in.Read(w.buffer[n:])
		n += read
	}
	w.text = w.buffer[:n]
}

// fillElsewhere is fill in another buffer. It leaves the memory that the window had as it is.
func (w *window) fillElsewhere(pooled *[bufferSize]byte) {
	if w.pooled, w.buffer = pooled, pooled[:]; len(w.text) > bufferSize {
		w.buffer = make([]byte, min(2*len(w.text), maxRecord+bufferSize))
	}
	w.fill()
}

// whole returns the length of the first records of the text, as far as no more text can change them.
func (w *window) whole(stream format.Stream) int {
	text := w.text[:min(len(w.text), maxRecord)]
	n := stream.Whole(text)
	if n == len(text) && !endsLine(text) && (!w.final() || n < len(w.text)) {
		return stream.Whole(text[:max(n-1, 0)]) // the line goes on beyond the window
	}
	return n
}

func endsLine(text []byte) bool { return len(text) > 0 && isLineEnd(text[len(text)-1]) }

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// skipTo moves forward to an offset in the text.
func (w *window) skipTo(ctx context.Context, offset int64) error {
	if tail := offset - tailSize; w.in.start != notSeekable && tail > w.offset+int64(len(w.text)) {
		w.in.Reader = &steadyReader{file: w.file, offset: w.in.start + tail}
		w.text, w.offset, w.end = nil, tail, nil
	}
	for offset > w.offset+int64(len(w.text)) {
		switch {
		case w.final():
			return errShrunk(offset)
		case w.end != nil:
			return w.end
		case ctx.Err() != nil:
			return ctx.Err()
		}
		w.consume(len(w.text))
		w.fill()
	}
	w.consume(int(offset - w.offset))
	return nil
}

// skipLine moves past the first line, however long it is.
func (w *window) skipLine(ctx context.Context, lineEnd func([]byte) int) error {
	n := lineEnd(w.text)
	for ; n == 0 && w.end == nil; n = lineEnd(w.text) {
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
	return nil
}

// keepTail returns the last tailSize bytes of kept and more, in kept's memory.
func keepTail(kept, more []byte) []byte {
	kept = append(kept, more[max(len(more)-tailSize, 0):]...)
	return kept[:copy(kept, kept[max(len(kept)-tailSize, 0):])]
}

// steadyReader reads a file in order, and fails if the file is truncated or rewritten
// meanwhile. After each read it checks that what it read before is still there.
type steadyReader struct {
	file   io.ReaderAt
	offset int64
	last   []byte
	again  [tailSize]byte
}

func (r *steadyReader) Read(p []byte) (int, error) {
	n, err := r.file.ReadAt(p, r.offset)
	again := r.again[:len(r.last)]
	switch m, err := r.file.ReadAt(again, r.offset-int64(len(again))); {
	case err != nil && !errors.Is(err, io.EOF):
		return 0, err
	case !bytes.Equal(again[:m], r.last):
		return 0, errChanged
	}
	r.offset, r.last = r.offset+int64(n), keepTail(r.last, p[:n])
	return n, err
}
