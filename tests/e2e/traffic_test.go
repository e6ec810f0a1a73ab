package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	writers = 2
	// The rows of one INSERT must survive together or not at all.
	rowsPerInsert = 3
)

var ledger = []string{
	// Without a primary key, a write that is replayed twice shows.
	"CREATE TABLE ledger (id bigint, part int)",
	"CREATE MATERIALIZED VIEW entries AS SELECT id, count(*) AS parts FROM ledger GROUP BY id",
}

// traffic is the clients of a server that keeps crashing. One works through a
// workload's statements, and the others insert into the ledger.
type traffic struct {
	t   testing.TB
	url string
	// outages counts up when a simulated power failure begins and when it ends.
	// What the server says in between, no real client would have heard.
	outages atomic.Int64
	// defined counts the workload's statements that have been acknowledged.
	defined, attempted atomic.Int64

	mu           sync.Mutex
	acknowledged map[string]bool

	stopWriting       context.CancelFunc
	defining, writing sync.WaitGroup
}

func startTraffic(t testing.TB, url string, w workload) *traffic {
	t.Helper()
	connect(t, url).run(ledger...)
	tr := &traffic{t: t, url: url, acknowledged: map[string]bool{}}
	t.Cleanup(tr.defining.Wait)
	t.Cleanup(tr.writing.Wait)

	tr.defining.Go(func() {
		s := &stubbornSession{traffic: tr}
		defer s.close()
		for int(tr.defined.Load()) < len(w.statements) && t.Context().Err() == nil && !t.Failed() {
			if s.try(t.Context(), w.statements[tr.defined.Load()]) {
				tr.defined.Add(1)
			}
		}
	})

	ctx, stop := context.WithCancel(t.Context())
	tr.stopWriting = stop
	for range writers {
		tr.writing.Go(func() {
			s := &stubbornSession{traffic: tr}
			defer s.close()
			for ; ctx.Err() == nil && !t.Failed(); time.Sleep(2 * time.Millisecond) {
				id := strconv.FormatInt(tr.attempted.Add(1), 10)
				if s.try(t.Context(), fmt.Sprintf("INSERT INTO ledger VALUES (%s, 1), (%[1]s, 2), (%[1]s, 3)", id)) {
					tr.mu.Lock()
					tr.acknowledged[id] = true
					tr.mu.Unlock()
				}
			}
		})
	}
	return tr
}

// finish lets the clients end, and checks the ledger. The server must be up.
func (tr *traffic) finish(c *client) {
	c.t.Helper()
	tr.stopWriting()
	tr.writing.Wait()
	tr.defining.Wait()
	if c.t.Failed() {
		c.t.FailNow()
	}

	parts := map[string]int{}
	for _, id := range c.run("SELECT id FROM ledger") {
		parts[id]++
	}
	var entries []string
	for id, count := range parts {
		entries = append(entries, fmt.Sprint(id, "|", rowsPerInsert))
		if count != rowsPerInsert {
			c.t.Errorf("INSERT %s left %d rows, want %d", id, count, rowsPerInsert)
		}
	}
	c.want("SELECT * FROM entries", entries...)
	if len(tr.acknowledged) == 0 {
		c.t.Error("no INSERT was acknowledged")
	}
	if lost := slices.DeleteFunc(slices.Sorted(maps.Keys(tr.acknowledged)), func(id string) bool { return parts[id] > 0 }); len(lost) > 0 {
		c.t.Errorf("%d of %d acknowledged INSERTs are lost: %v", len(lost), len(tr.acknowledged), lost[:min(len(lost), 10)])
	}
}

// stubbornSession connects again whenever it has been cut off.
type stubbornSession struct {
	*traffic
	conn *pgconn.PgConn
}

// try runs a statement once, and reports whether it was acknowledged.
func (s *stubbornSession) try(ctx context.Context, sql string) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var err error
	if s.conn == nil || s.conn.IsClosed() {
		s.conn, err = pgconn.Connect(ctx, s.url)
	}
	before := s.outages.Load()
	if err == nil {
		_, err = s.conn.Exec(ctx, sql).ReadAll()
	}
	if err == nil {
		return before%2 == 0 && s.outages.Load() == before
	}
	// Class 57 is a shutdown, and 55000 a view that is still catching up.
	if code := sqlState(err); code != "" && !strings.HasPrefix(code, "57") && code != "55000" || errors.Is(err, context.DeadlineExceeded) {
		s.t.Errorf("%s: %v", sql, err)
		return true // repeating it would not help
	}
	time.Sleep(5 * time.Millisecond)
	return false
}

func (s *stubbornSession) close() {
	if s.conn != nil {
		s.conn.Close(context.Background())
	}
}
