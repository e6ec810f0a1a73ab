package file

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// bufferSize lets the text stay in a core's cache between reading and decoding.
// It also bounds what a format sees of the start of a file.
const bufferSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// window slides over the decoded text of a file.
type window struct {
	file *os.File
	in   io.Reader
	// start is the offset of the text in the file, or notSeekable.
	start  int64
	pooled *[bufferSize]byte

	// text is what has been read and not consumed. It lies in buffer, and starts
	// at offset in the whole text.
	buffer, text []byte
	offset       int64
	// end is why nothing follows text: io.EOF or a failure. It is nil if more may.
	end error
}

// openText returns a window on the start of a file.
func openText(file *os.File) (*window, error) {
	in, start, err := decode(file)
	if err != nil {
		return nil, err
	}
	w := &window{file: file, in: in, start: start, pooled: buffers.Get().(*[bufferSize]byte)}
	w.fill()
	return w, nil
}

func (w *window) release() { buffers.Put(w.pooled) }

// final reports whether the whole text ends where the window does.
func (w *window) final() bool { return w.end != nil && errors.Is(w.end, io.EOF) }

func (w *window) consume(n int) {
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

// skipTo moves forward to an offset in the text.
func (w *window) skipTo(ctx context.Context, offset int64) error {
	if w.start != notSeekable && offset > w.offset+int64(len(w.text)) {
		// Reading the byte before the offset shows that the file still has it.
		if _, err := w.file.Seek(w.start+offset-1, io.SeekStart); err != nil {
			return err
		}
		w.in, w.text, w.offset, w.end = w.file, nil, offset-1, nil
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

func errShrunk(offset int64) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "it is now shorter than the %d bytes that were read from it before", offset).
		WithHint("Restore the file, or create the source again.")
}
