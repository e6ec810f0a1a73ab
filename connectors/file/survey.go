package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/sql/column"
)

// head is the start of a file up to the end of its first record's first line, which
// stays the same as the file grows. Files may well share it.
type head struct {
	bytes int
	hash  uint64
}

// containerHead is the bytes of a container's head.
const containerHead = 32

func headOf(text []byte) head { return head{bytes: len(text), hash: xxh3.Hash(text)} }

// startsWith must be called before the window moves.
func (c *content) startsWith(h head) bool {
	return len(c.text.text) >= h.bytes && headOf(c.text.text[:h.bytes]) == h
}

// survey is what a followed file held at one time.
type survey struct {
	// head is zero if there is no whole record yet.
	head head
	// end lies after the last whole record.
	end mark
	// unfinished is the start of the text that follows, if any does.
	unfinished []byte
}

// survey finds the end of the whole records without decoding them, beginning at a mark
// that the file must have. In a complete file the last line is whole as it is.
func (c *content) survey(ctx context.Context, from mark, complete bool) (s survey, err error) {
	if c.container != nil {
		return c.surveyContainer(ctx, from)
	}
	w := c.text
	complete = complete || c.compressed()
	preamble, err := c.begin(complete)
	if err != nil && from.bytes == 0 && !complete && w.final() && c.stream.LineEnd(w.text) == 0 {
		return s, nil // the header is not yet whole
	} else if err != nil {
		return s, err
	}
	first := len(w.text) - len(bytes.TrimLeft(w.text[preamble.Bytes:], " \t\r\n"))
	firstEnd := first + cmp.Or(c.stream.LineEnd(w.text[first:]), len(w.text)-first)
	start := headOf(bytes.TrimRight(w.text[:firstEnd], "\r\n"))

	if from.bytes == 0 {
		w.consume(preamble.Bytes)
	} else if err := c.resume(ctx, from); err != nil {
		return s, err
	}
	if err := c.skipWhole(ctx); err != nil {
		return s, err
	}
	if complete {
		w.consume(len(w.text))
	}
	if s.end = w.textMark(); s.end.bytes > int64(first) {
		s.head = start
	}
	if len(w.text) > 0 {
		s.unfinished = bytes.Clone(w.text[:min(len(w.text), overlongPayload)])
	}
	return s, nil
}

// resume moves to a mark. If that follows a line without its end, nothing but a line end may follow.
func (c *content) resume(ctx context.Context, from mark) error {
	w := c.text
	if err := w.reach(ctx, from); err != nil || endsLine(w.behind) {
		return err
	}
	if len(w.text) == 0 && w.end == nil {
		w.fill()
	}
	if len(w.text) > 0 && !isLineEnd(w.text[0]) {
		return errContinued
	}
	return nil
}

// skipWhole moves past every whole record, and leaves the rest of the text in the window.
func (c *content) skipWhole(ctx context.Context) error {
	for w := c.text; ctx.Err() == nil; {
		seen, n := min(len(w.text), maxRecord), w.whole(c.stream)
		w.consume(n)
		switch {
		case n == 0 && len(w.text) > maxRecord:
			if err := w.skipLine(ctx, c.stream.LineEnd); err != nil {
				return err
			}
		case len(w.text) > maxRecord, seen == maxRecord && n > 0:
		case w.end != nil:
			return w.broken()
		default:
			w.fill()
		}
	}
	return ctx.Err()
}

func (c *content) surveyContainer(ctx context.Context, from mark) (s survey, err error) {
	start := headOf(c.text.text[:min(len(c.text.text), containerHead)])
	if s.end, err = c.containerMark(ctx, from); err != nil {
		return s, err
	}
	err = c.contained(func() error {
		records, err := c.container.Open(c.section(), nil, c.source.config.Zone, c.source.options, from.records)
		if err != nil {
			return err
		}
		defer records.Close()
		for n := 0; err == nil && ctx.Err() == nil; s.end.records += int64(n) {
			const atOnce = 1 << 16
			n, err = records.Read(new(column.Batch), atOnce, func(int, string) {})
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	if s.end.records > 0 {
		s.head = start
	}
	return s, cmp.Or(ctx.Err(), err)
}
