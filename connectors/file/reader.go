package file

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/crew"
	"github.com/headwater-sql/headwater/connectors/format"
)

// read decodes the records that start from out.From on and before until. It returns a
// failure to emit as it is, and any other with the name of the file.
func (c *content) read(ctx context.Context, cores *crew.Cores, out *output, until int64) error {
	out.discard()
	if c.container != nil {
		return c.readContainer(ctx, out, until)
	}
	r := textReader{out: out, content: c, until: until}
	return r.run(ctx, cores)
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
			n, err := records.Read(out.rows(out), int(min(int64(out.request.MaxRows), until-at.records)), reject)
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
