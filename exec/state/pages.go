package state

import "slices"

// pageBits makes a page large beside its header, and small beside a list that needs many.
const pageBits = 12

// Pages is a list that grows without moving, so a long one leaves no garbage. The zero value is empty.
type Pages[T any] struct {
	pages [][]T
	n     int
}

// Len returns the number of elements.
func (p *Pages[T]) Len() int { return p.n }

// At returns the place of an element, which is valid until the next Append.
func (p *Pages[T]) At(i int) *T { return &p.pages[i>>pageBits][i&(1<<pageBits-1)] }

// Append adds an element.
func (p *Pages[T]) Append(element T) {
	page, at := p.n>>pageBits, p.n&(1<<pageBits-1)
	if page == len(p.pages) { // the first grows as a slice does, since most lists are short
		p.pages = append(p.pages, make([]T, 0, min(page, 1)<<pageBits))
	}
	p.pages[page] = append(p.pages[page][:at], element)
	p.n++
}

// reserve has an empty list make room for so many elements, as far as its first page holds them.
func (p *Pages[T]) reserve(n int) { p.pages = [][]T{make([]T, 0, min(n, 1<<pageBits))} }

// View returns the list as it is, for reading while more is appended.
func (p *Pages[T]) View() Pages[T] { return Pages[T]{pages: slices.Clone(p.pages), n: p.n} }

// Reset empties the list and keeps its memory.
func (p *Pages[T]) Reset() { p.n = 0 }
