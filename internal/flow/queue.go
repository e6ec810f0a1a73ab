package flow

import (
	"context"
	"sync/atomic"
	"time"
)

// These bound what a reader holds ready, and so what one epoch takes of it. A small memory lowers the second.
const queuedChunks, mostQueuedBytes = 128, 8 << 20

// usualChunks is how many whole chunks an epoch takes, unless it is tuned. A file's are seldom whole.
const usualChunks = 32

// longestLinger is how long chunks of a backlog wait for those that are on their way. An epoch
// has costs for each key that it changes, so a larger one is cheaper for each row.
const longestLinger = 20 * time.Millisecond

// queue takes chunks from a reader's goroutines to one that drains it.
type queue struct {
	runtime *Runtime
	chunks  chan chunk
	// queued counts their bytes. No chunk is added once those fill room, until freed is signalled.
	queued atomic.Int64
	room   int64
	freed  chan struct{}
	// held is a chunk that has left the queue, and did not fit in its epoch.
	held *chunk
	// rows counts those of the chunks, and expecting is set if the last that was added had more behind it.
	rows      atomic.Int64
	expecting atomic.Bool
	// lingerUntil is set while chunks wait for more.
	lingerUntil time.Time
}

func (q *queue) openQueue(r *Runtime) {
	q.runtime, q.chunks, q.room, q.freed = r, make(chan chunk, queuedChunks), min(r.shares.epoch, mostQueuedBytes), make(chan struct{}, 1)
}

func (q *queue) enqueue(ctx context.Context, c chunk) error {
	for q.queued.Load() >= q.room {
		select {
		case <-q.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	c.bytes = int64(c.batch.Size())
	for _, l := range c.letters {
		c.bytes += int64(len(l.Payload) + len(l.detail))
	}
	if q.queued.Add(c.bytes) < q.room {
		signal(q.freed) // for the next partition that waits
	}
	q.rows.Add(int64(c.batch.Rows))
	q.expecting.Store(c.more)
	return send(ctx, q.runtime, q.chunks, c)
}

// dequeued is called for each chunk that is received.
func (q *queue) dequeued(c chunk) {
	q.queued.Add(-c.bytes)
	q.rows.Add(-int64(c.batch.Rows))
	signal(q.freed)
}

// fullness is that of the queue, from 0 to 1.
func (q *queue) fullness() float64 {
	return min(max(float64(len(q.chunks))/queuedChunks, float64(q.queued.Load())/float64(q.room)), 1)
}

// lingers reports whether an epoch of so many rows had better wait. If so, it has the loop woken in time.
func (q *queue) lingers(rows int) bool {
	const enough = 0.75 // of the queue, so that the reader need not stop
	if len(q.chunks) > 0 && q.held == nil && q.expecting.Load() && q.rows.Load() < int64(rows) && q.fullness() < enough {
		if q.lingerUntil.IsZero() {
			q.lingerUntil = time.Now().Add(longestLinger)
			time.AfterFunc(longestLinger, q.runtime.wake)
		}
		if time.Now().Before(q.lingerUntil) {
			return true
		}
	}
	q.lingerUntil = time.Time{}
	return false
}

// drain passes on the chunks that are ready, up to a number of rows, and at least one unless it lingers. more is
// false once no more will come, and full is set if it stopped for want of room.
func (q *queue) drain(rows int, take func(chunk)) (more, full bool) {
	if q.lingers(rows) {
		return true, false
	}
	for n, bytes := 0, int64(0); n < queuedChunks && bytes < q.room; n++ {
		var c chunk
		if q.held != nil {
			c, q.held = *q.held, nil
		} else {
			select {
			case c, more = <-q.chunks:
				if !more {
					return false, false
				}
				q.dequeued(c)
			default:
				return true, false
			}
		}
		if rows -= c.batch.Rows; rows < 0 && n > 0 {
			q.held = new(c)
			break
		}
		bytes += c.bytes
		take(c)
	}
	return true, true
}
