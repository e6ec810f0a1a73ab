package sqltest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// quiet is the silence after which a subscription is taken to have sent
// everything, when there is no answer to say how much to wait for.
const quiet = 500 * time.Millisecond

// subscription reads a SUBSCRIBE in the background.
type subscription struct {
	cancel context.CancelFunc
	// rows is closed, once err is set, when the statement ends.
	rows chan []string
	err  error
	// epochs are those seen so far.
	epochs []string
}

// subscribe returns once the server has described the rows, by when it has fixed
// the epoch from which they start.
func (c *Cluster) subscribe(name, sql string) {
	c.t.Helper()
	if c.subscriptions[name] != nil {
		c.t.Fatalf("subscription %s is still open", name)
	}
	// Always the simple protocol: the extended one may describe the rows sooner.
	subscriber := dial(c.t, c.URL(), nil, false)
	ctx, cancel := context.WithCancel(context.Background())
	s := &subscription{cancel: cancel, rows: make(chan []string)}
	timeout := time.AfterFunc(patience, cancel)
	reader, finish := subscriber.send(ctx, sql)
	timeout.Stop()
	go func() {
		defer close(s.rows)
		defer subscriber.close()
		for reader != nil && reader.NextRow() {
			s.rows <- cellsOf(reader.Values())
		}
		s.err = finish()
	}()
	c.subscriptions[name] = s
}

func (s *subscription) close() {
	s.cancel()
	for open := true; open; {
		_, open = <-s.rows
	}
}

// changes returns a subscription's next lines. It stops at the limit, at the end
// of the subscription, or when nothing has come for the given time.
func (c *Cluster) changes(name string, limit int, wait time.Duration) []string {
	c.t.Helper()
	s := c.subscriptions[name]
	if s == nil {
		c.t.Fatalf("there is no subscription %s", name)
	}
	var lines []string
	// The lines from epochStart on belong to one epoch, in which order means nothing.
	epochStart := 0
	for len(lines) < limit {
		select {
		case row, open := <-s.rows:
			if !open {
				s.close()
				delete(c.subscriptions, name)
				return append(lines, ending(s.err))
			}
			if n := len(s.epochs); n == 0 || s.epochs[n-1] != row[0] {
				s.epochs, epochStart = append(s.epochs, row[0]), len(lines)
			}
			row[0] = strconv.Itoa(len(s.epochs))
			lines = append(lines, joinCells(row))
			slices.Sort(lines[epochStart:])
		case <-time.After(wait):
			return lines
		}
	}
	return lines
}

func ending(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "ERROR " + refusal.Code + ": " + refusal.Message
	}
	return fmt.Sprint("ended: ", err)
}
