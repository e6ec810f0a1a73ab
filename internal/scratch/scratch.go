// Package scratch lets buffers that are used again and again shrink after a burst. It is not offered as a Go API.
//
// A buffer that only grew would keep the size of the largest batch that it ever held, and a server has thousands. So one that
// is far too large is let go, but only by a small chance at each use. That needs no record of its past, and
// one that is needed again soon costs little to have lost.
package scratch

import (
	"math/rand/v2"
	"slices"
)

// Patience is the mean number of uses that a buffer outlasts while it is too large.
const Patience = 512

// Eager is set by tests of results, before they start any goroutine. Half of all buffers are then let go, whatever their size.
var Eager bool

// Seldom is true by a chance of one in [Patience].
func Seldom() bool { return rand.Uint32()%Patience == 0 || Eager && rand.Uint32()%2 == 0 }

// Surplus reports whether to let go of a buffer with some room, of which its latest use needed a part.
func Surplus(room, needed int) bool { return (room > 4*needed+64 || Eager) && Seldom() }

// Roomy is Surplus for a buffer that is emptied too seldom to leave that to chance, such as once a window.
func Roomy(room, needed int) bool { return room > 2*needed+64 }

// Sparse reports whether to let go of a hash table at once, since clearing it would make every small use slow.
func Sparse(buckets, keys int) bool { return buckets > 64*(keys+8) }

// Dropped returns s[:0] without its memory. That is nil only if s is, since nil often has a meaning.
func Dropped[T any](s []T) []T { return slices.Clone(s[:0]) }

// Emptied returns s[:0], without its memory if that is surplus.
func Emptied[T any](s []T) []T {
	if Surplus(cap(s), len(s)) {
		return Dropped(s)
	}
	return s[:0]
}

// Sized returns a slice of length n with arbitrary values, in the memory of s if that is large enough and not surplus.
func Sized[T any](s []T, n int) []T {
	if Surplus(cap(s), n) {
		s = Dropped(s)
	}
	return slices.Grow(s[:0], n)[:n]
}
