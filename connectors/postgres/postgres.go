// Package postgres registers the sink "postgres", which keeps a table of a PostgreSQL
// database equal to a stream of changes. It is not offered as a Go API.
//
// Each Write is one transaction. Its last statement moves the sink's row in a table of
// progress from the old entry to the new, if that row still names this instance. So a
// transaction commits only once, and only for the newest instance.
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func init() { connectors.RegisterSink("postgres", newSink) }

const (
	openTimeout  = time.Minute
	writeTimeout = 10 * time.Minute
	closeTimeout = time.Second
	progressName = "headwater_progress"
)

// beginSQL starts a transaction that reads values as they are written, is durable once it
// commits, and neither waits for locks in silence nor keeps its own after Headwater is gone.
// The settings are local so that they work through a pooler. Rows come in no order and in
// several statements, so constraints wait for the commit where they can.
const beginSQL = `BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL DEFERRED;
	SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres';
	SET LOCAL lock_timeout = '30s'; SET LOCAL idle_in_transaction_session_timeout = '1min';
	SELECT pg_catalog.set_config('synchronous_commit', 'on', true) WHERE pg_catalog.current_setting('synchronous_commit') = 'off'`

type sink struct {
	server
	config connectors.Config
	table  string
	key    []int
	// id names the sink's row of progress, and instance tells this value from others with that id.
	id, instance string
	// opened is set once this instance has taken over. It does so only once, or else two
	// instances would take turns.
	opened bool

	// The rest is set while the sink is open.
	conn     *pgconn.PgConn
	changes  *changes
	progress string // the table's quoted name
	last     uint64
}

func newSink(c connectors.Config) (connectors.Sink, error) {
	s := &sink{config: c, table: c.Options.Required("table"), id: c.UID, instance: rand.Text()}
	if c.Host.Node != "" {
		s.id += "/" + c.Host.Node
	}
	var serverErr, keyErr error
	s.server, serverErr = readServer(c.Options)
	s.key, keyErr = format.KeyColumns(c.Fields, c.Options.String("key", ""))
	switch err := cmp.Or(c.Options.Err(), serverErr, keyErr); {
	case err != nil:
		return nil, err
	case len(c.Fields) == 0:
		return nil, sqlerr.Invalid("the sink has no columns")
	case !c.AppendOnly && s.key == nil:
		return nil, sqlerr.Invalid("the sink's rows can be updated or deleted, and it has no key to find them by").
			WithHint("Give key = 'a, b', the columns of the table's primary key.")
	}
	return s, nil
}

func (s *sink) Open(parent context.Context) (uint64, error) {
	_ = s.Close()
	ctx, cancel := context.WithTimeout(parent, openTimeout)
	defer cancel()
	if err := s.open(ctx); err != nil {
		_ = s.Close()
		return 0, s.explain(parent, s.table, err)
	}
	return s.last, nil
}

func (s *sink) open(ctx context.Context) (err error) {
	if s.conn, err = s.Connect(ctx, nil); err != nil {
		return err
	}
	t, err := describe(ctx, s.conn, s.table, s.config.Fields)
	if err != nil {
		return err
	}
	statements := t.statements(s.config.Fields, s.key)
	s.changes, s.progress = newChanges(s.conn, statements, s.config.Fields, s.key), t.schema+"."+progressName
	err = s.transact(ctx, func() error {
		if err := statements.check(ctx, s.conn, t, s.key, !s.config.AppendOnly); err != nil {
			return err
		}
		if err := s.createProgress(ctx); err != nil {
			return err
		}
		return s.takeOver(ctx, t)
	})
	s.opened = s.opened || err == nil
	return err
}

// transact leaves a failed transaction for Close to end.
func (s *sink) transact(ctx context.Context, work func() error) error {
	if err := s.conn.Exec(ctx, beginSQL).Close(); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return s.conn.Exec(ctx, "COMMIT").Close()
}

// createProgress looks first, since even IF NOT EXISTS needs the right to create tables.
func (s *sink) createProgress(ctx context.Context) error {
	if found, err := query(ctx, s.conn, findTableSQL, s.progress); err != nil || len(found) > 0 {
		return err
	}
	// Without the lock, two sinks that both found no table would collide.
	if _, err := query(ctx, s.conn, "SELECT pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext($1))", s.progress); err != nil {
		return err
	}
	_, err := query(ctx, s.conn, "CREATE TABLE IF NOT EXISTS "+s.progress+
		" (sink text PRIMARY KEY, target text NOT NULL, instance text NOT NULL, entry bigint NOT NULL)")
	if err != nil {
		return s.explain(ctx, s.progress, err)
	}
	return nil
}

func (s *sink) takeOver(ctx context.Context, t *table) error {
	rows, err := query(ctx, s.conn, "INSERT INTO "+s.progress+` AS p (sink, target, instance, entry) VALUES ($1, $2, $3, 0)
		ON CONFLICT (sink) DO UPDATE SET instance = excluded.instance WHERE p.instance = excluded.instance OR NOT $4 RETURNING entry`,
		s.id, t.name, s.instance, strconv.FormatBool(s.opened))
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return s.fenced()
	}
	s.last, err = strconv.ParseUint(string(rows[0][0]), 10, 64)
	return err
}

func (s *sink) fenced() error {
	return connectors.Stop(sqlerr.New(sqlerr.ObjectInUse,
		"cannot write to table %s of PostgreSQL at %s: a newer instance of the sink has taken over", s.table, s.Address()))
}

func (s *sink) Write(parent context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) error {
	if s.conn == nil {
		return sqlerr.New(sqlerr.Internal, "the PostgreSQL sink is not open")
	}
	ctx, cancel := context.WithTimeout(parent, writeTimeout)
	defer cancel()
	err := s.transact(ctx, func() error {
		for batch, err := range entries {
			if err != nil {
				return connectors.Failure(err)
			}
			if err := s.changes.add(ctx, batch); err != nil {
				return err
			}
		}
		if err := s.changes.flush(ctx); err != nil {
			return err
		}
		return s.advance(ctx, last)
	})
	if err != nil {
		_ = s.Close()
		return s.explain(parent, s.table, err)
	}
	s.last = last
	return nil
}

func (s *sink) advance(ctx context.Context, last uint64) error {
	moved, err := query(ctx, s.conn, "UPDATE "+s.progress+" SET entry = $4 WHERE sink = $1 AND instance = $2 AND entry = $3 RETURNING 1",
		s.id, s.instance, strconv.FormatUint(s.last, 10), strconv.FormatUint(last, 10))
	if err != nil || len(moved) == 1 {
		return err
	}
	others, err := query(ctx, s.conn, "SELECT 1 FROM "+s.progress+" WHERE sink = $1 AND instance <> $2", s.id, s.instance)
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		return s.fenced()
	default: // a commit on an earlier connection arrived late, or someone has changed the row
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "the sink's row in %s has changed since the sink was opened", s.progress)
	}
}

// Close cannot fail in a way that matters: PostgreSQL rolls back when a connection ends.
func (s *sink) Close() error {
	if s.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		_ = s.conn.Close(ctx)
		s.conn, s.changes = nil, nil
	}
	return nil
}
