package state

import "slices"

// Arena holds many small byte strings in few allocations that the garbage
// collector need not look into. Strings never move.
type Arena struct {
	chunks [][]byte
	// used counts the chunks that hold strings; the rest wait for reuse.
	used int
	size int
}

// Ref is a string's place in an arena.
type Ref struct {
	chunk, offset, length uint32
}

const (
	firstChunk   = 256
	largestChunk = 1 << 20
)

// Add copies a string into the arena.
func (a *Arena) Add(s []byte) Ref {
	chunk := a.roomFor(len(s))
	ref := Ref{chunk: uint32(a.used - 1), offset: uint32(len(*chunk)), length: uint32(len(s))}
	*chunk = append(*chunk, s...)
	return ref
}

// roomFor returns the last chunk, to which so many bytes can then be appended in place.
func (a *Arena) roomFor(bytes int) *[]byte {
	if a.used == 0 || cap(a.chunks[a.used-1])-len(a.chunks[a.used-1]) < bytes {
		a.nextChunk(bytes)
	}
	return &a.chunks[a.used-1]
}

func (a *Arena) nextChunk(need int) {
	if a.used == len(a.chunks) {
		a.chunks = append(a.chunks, nil)
	}
	chunk := &a.chunks[a.used]
	if *chunk == nil || cap(*chunk) < need {
		*chunk = make([]byte, max(need, min(a.size+firstChunk, largestChunk)))
	}
	*chunk = (*chunk)[:0]
	a.size += cap(*chunk)
	a.used++
}

// Get returns a string, which must not be changed.
func (a *Arena) Get(r Ref) []byte {
	return a.chunks[r.chunk][r.offset : r.offset+r.length : r.offset+r.length]
}

// View returns the arena as it is, for reading while more is added.
func (a *Arena) View() Arena { return Arena{chunks: slices.Clone(a.chunks)} }

// Reset forgets every string and keeps the memory.
func (a *Arena) Reset() { a.used, a.size = 0, 0 }

// filled returns the bytes of its strings.
func (a *Arena) filled() (bytes int) {
	for _, chunk := range a.chunks[:a.used] {
		bytes += len(chunk)
	}
	return bytes
}

// Size returns the bytes in use.
func (a *Arena) Size() int { return a.size }
