package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/crew"
	"github.com/headwater-sql/headwater/connectors/format"
)

// piece is what one response holds for one partition, and the hand that works on it.
type piece struct {
	fetcher *fetcher
	decoder *format.Decoder
	columns metadataWriter
	memory  workspace

	// end is the cursor after the piece, and records are those that have yet to be decoded.
	end cursor
	// more is set if the broker has records beyond it.
	more    bool
	records []*kgo.Record
	values  [][]byte // of records
	// parts await delivery. They are the last if done is set, and then failure may follow them.
	parts   []part
	done    bool
	failure error
	// origins has the record behind each row of parts.
	origins []*kgo.Record
}

// part is as much of a piece as goes into one chunk.
type part struct {
	chunk *connectors.Chunk
	next  place
}

func newPiece(f *fetcher) *piece {
	p := &piece{fetcher: f, decoder: f.decoding.NewDecoder(), columns: metadataWriter{columns: f.metadata, topicName: f.topic}}
	p.decoder.SkipLost = f.request.SkipLost
	p.decoder.Screen(f.request.Screen)
	p.memory.decompressor = f.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	return p
}

func (p *piece) Take(ctx context.Context, _ bool) (bool, error) {
	for {
		c, fetched, err := p.fetcher.next(ctx)
		if c == nil {
			return false, err
		}
		from := c.offset
		if p.records, err = p.fetcher.unpack(c, fetched, &p.memory); err != nil || c.offset != from {
			p.end, p.done, p.more = *c, false, c.offset < min(c.until, fetched.LastStableOffset)
			return true, err
		}
		p.memory.reset()
	}
}

func (p *piece) Decode(ctx context.Context) {
	for !p.done && len(p.parts) < crew.Ahead {
		p.decodeChunk(ctx)
	}
}

// decodeChunk adds a part. If a record cannot be decoded for now, that has the records before it.
func (p *piece) decodeChunk(ctx context.Context) {
	request, first := p.fetcher.request, len(p.origins)
	records := p.records[:min(len(p.records), max(request.MaxRows, 1))]
	chunk := &connectors.Chunk{
		Batch:  request.NewBatch(),
		Record: func(row int) connectors.Record { return p.end.record(p.origins[first+row]) },
	}
	n := p.decodeRecords(ctx, records, chunk)
	chunk.More = p.more || n < len(p.records)
	switch p.records, p.done = p.records[n:], p.failure != nil || n == len(p.records); {
	case len(p.records) == 0:
		p.parts = append(p.parts, part{chunk, p.end.place})
	case n > 0:
		p.parts = append(p.parts, part{chunk, p.end.after(records[n-1])})
	}
}

// decodeRecords returns how many it has dealt with, which is all unless there is a failure.
func (p *piece) decodeRecords(ctx context.Context, records []*kgo.Record, chunk *connectors.Chunk) int {
	defer func() { clear(p.values) }()
	p.values = p.values[:0]
	for _, r := range records {
		if p.columns.check(r) != nil {
			p.values = append(p.values, nil) // which ends a run
		} else {
			p.values = append(p.values, r.Value)
		}
	}
	for i := 0; i < len(records); {
		if n := p.decoder.Rows(p.values[i:], chunk.Batch); n > 0 {
			p.columns.append(chunk.Batch, records[i:i+n])
			p.origins, i = append(p.origins, records[i:i+n]...), i+n
			continue
		}
		r, before := records[i], len(p.origins)
		rows, err := 0, p.columns.check(r)
		if err == nil {
			rows, err = p.decoder.Decode(ctx, r.Key, r.Value, chunk.Batch)
		}
		if malformed, ok := errors.AsType[*format.MalformedError](err); ok {
			chunk.Malformed = append(chunk.Malformed, connectors.Malformed{Record: p.end.record(r), Detail: malformed.Detail})
		} else if err != nil {
			p.failure = fmt.Errorf("%s: %w", p.end.at(r.Offset), err)
			return i
		}
		for range rows {
			p.origins = append(p.origins, r)
		}
		p.columns.append(chunk.Batch, p.origins[before:])
		i++
	}
	return len(records)
}

func (p *piece) Deliver(ctx context.Context) error {
	for c := p.fetcher.cursors[p.end.id]; ; p.Decode(ctx) {
		for _, part := range p.parts {
			if err := p.fetcher.deliver(ctx, c, part.chunk, part.next); err != nil {
				return err
			}
		}
		// They would keep the whole response in memory.
		clear(p.parts)
		clear(p.origins)
		if p.parts, p.origins = p.parts[:0], p.origins[:0]; p.done {
			p.records = nil
			p.memory.reset() // the hand may now rest for good
			return p.failure
		}
	}
}
