package server_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/tests/child"
)

// subscriber reads a durable subscription with progress.
type subscriber struct {
	*machine
	rows *pgconn.ResultReader
	// epoch and log are from the last row of progress.
	epoch, log string
}

func (m *machine) subscribe(relation, options string) *subscriber {
	m.Helper()
	ctx, cancel := context.WithTimeout(m.Context(), patience)
	m.Cleanup(cancel)
	conn, err := pgconn.Connect(ctx, m.server.URL())
	m.check(err)
	m.Cleanup(func() { conn.Close(ctx) })
	return &subscriber{machine: m, rows: conn.ExecParams(ctx, "SUBSCRIBE TO "+relation+" WITH (durable = true, progress = true"+options+")", nil, nil, nil, nil)}
}

// next returns the changes of the next epoch.
func (s *subscriber) next() (changes []string, err error) {
	var epochs []string
	for s.rows.NextRow() {
		row := s.rows.Values()
		if string(row[1]) != "0" {
			epochs, changes = append(epochs, string(row[0])), append(changes, string(bytes.Join(row[1:len(row)-1], []byte("|"))))
			continue
		}
		s.epoch, s.log = string(row[0]), string(row[len(row)-1])
		if strings.Join(epochs, "") != strings.Repeat(s.epoch, len(epochs)) {
			s.Errorf("epoch %s ends rows of the epochs %v", s.epoch, epochs)
		}
		return changes, nil
	}
	_, err = s.rows.Close()
	return nil, err
}

func (s *subscriber) wantEpoch(want string) *subscriber {
	s.Helper()
	if got, err := s.next(); err != nil || strings.Join(got, " ") != want {
		s.Fatalf("got %q, %v; want %q", got, err, want)
	}
	return s
}

func (s *subscriber) wantEnd(code, text string) {
	s.Helper()
	if got, err := s.next(); codeOf(err) != code || !strings.Contains(err.Error(), text) {
		s.Fatalf("got %.200q, %v; want SQLSTATE %s and %q", got, err, code, text)
	}
}

func TestDurableSubscriptionResumes(t *testing.T) {
	t.Parallel()
	m := newMachine(t, func(c *server.Config) { c.CheckpointPause, c.BatchRows = time.Hour, 2 })
	m.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2), (3)")
	s := m.subscribe("t", "").wantEpoch("1|1 1|2 1|3")
	first := s.epoch
	m.run("UPDATE t SET n = 4 WHERE n = 3")
	m.run("INSERT INTO t VALUES (5); FLUSH")
	second := s.wantEpoch("-1|3 1|4").epoch
	third := s.wantEpoch("1|5").epoch

	// An epoch that no checkpoint holds is not sent, and after a crash it comes under another number.
	m.run("INSERT INTO t VALUES (6)")
	m.losePower()
	if got, err := s.next(); err == nil {
		t.Fatalf("got %q before its checkpoint", got)
	}
	m.subscribe("t", ", after = "+first).wantEpoch("").wantEpoch("-1|3 1|4").wantEpoch("1|5").wantEpoch("1|6")
	m.subscribe("t", ", after = "+second+", log = '"+s.log+"'").wantEpoch("").wantEpoch("1|5").wantEpoch("1|6")
	last := m.subscribe("t", ", after = "+third).wantEpoch("").wantEpoch("1|6").epoch
	now := m.subscribe("t", ", snapshot = false").wantEpoch("")
	if now.epoch != last {
		t.Errorf("the log ends at %s, want %s", now.epoch, last)
	}
	m.run("DELETE FROM t WHERE n = 1; FLUSH")
	now.wantEpoch("-1|1")
	m.want("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE TO t WITH (durable = true, after = "+last+"); FETCH ALL c", now.epoch+"|-1|1")

	m.subscribe("t", ", after = 1").wantEnd("72000", "not in the log")
	m.subscribe("t", ", after = 999999999").wantEnd("22023", "not happened")
	m.subscribe("t", ", log = 'other'").wantEnd("72000", "no longer has the log")
	m.subscribe("t", ", after = 1, snapshot = true").wantEnd("22023", "either")
	m.subscribe("(SELECT n FROM t)", "").wantEnd("0A000", "not stored")
	m.wantRefusal("SUBSCRIBE TO t WITH (after = 1)", "22023", "durable = true")
	m.wantRefusal("SUBSCRIBE TO t WITH (durable = true, after = -1)", "22023", "after")
	m.run("CREATE ROLE ann")
	m.wantRefusal("SET ROLE ann; SUBSCRIBE TO t WITH (durable = true)", "42501", "permission denied")

	m.run("BACKUP TO 'b'; INSERT INTO t VALUES (7); FLUSH")
	lost := now.wantEpoch("1|7").epoch
	m.restore("b", flow.RestoreOptions{})
	m.run("INSERT INTO t VALUES (8)")
	m.subscribe("t", ", after = "+lost).wantEnd("72000", "restored")
	m.want("SELECT "+m.subscribe("t", ", snapshot = false").wantEpoch("").epoch+" > "+lost, "t")
}

func TestChangeLogIsBounded(t *testing.T) {
	t.Parallel()
	m := newMachine(t, func(c *server.Config) { c.ChangeLogBytes = 1000 })
	m.run("CREATE TABLE t (n int, filler text)")
	s := m.subscribe("t", "").wantEpoch("")
	epochs, filler := []string{s.epoch}, strings.Repeat("x", 200)
	for n := range 20 {
		m.run(fmt.Sprintf("INSERT INTO t VALUES (%d, '%s'); FLUSH", n, filler))
		epochs = append(epochs, s.wantEpoch(fmt.Sprintf("1|%d|%s", n, filler)).epoch)
	}
	for range 2 {
		kept := 0
		for n, epoch := range epochs[:20] {
			s := m.subscribe("t", ", after = "+epoch)
			if _, err := s.next(); err == nil {
				s.wantEpoch(fmt.Sprintf("1|%d|%s", n, filler))
				kept++
			} else if codeOf(err) != "72000" || !strings.Contains(err.Error(), "expired") || kept > 0 {
				t.Fatalf("after %s: %v", epoch, err)
			}
		}
		if kept < 4 || kept > 7 {
			t.Errorf("the log has %d epochs of 200 bytes", kept)
		}
		m.losePower()
	}
}

// newOrigin returns a server that keeps its address through restarts.
func newOrigin(t *testing.T, adjust ...func(*server.Config)) *machine {
	return newMachine(t, append(adjust, func(c *server.Config) { c.Listen = child.Address() })...)
}

func follow(origin *machine, name, columns, relation string) string {
	return fmt.Sprintf("CREATE SOURCE %s %s WITH (connector = 'headwater', url = '%s', relation = '%s');", name, columns, origin.server.URL(), relation)
}

func TestFollowerCopiesEveryType(t *testing.T) {
	t.Parallel()
	origin, m := newOrigin(t), newMachine(t)
	origin.run(`CREATE TABLE "a ""b" (i int, f float8, d numeric(6,2), n numeric, s varchar(9), b bytea, ts timestamptz, span interval, j jsonb, a text[], u uuid, yes bool);
		INSERT INTO "a ""b" VALUES (1, 0.1::float8 + 0.2, 1.5, 1.500, '', '\x00ff', '2024-03-04 05:06:07.000008+02', '1 month -2 seconds', '{"a": [1]}', '{"x,y",NULL}', gen_random_uuid(), true);
		INSERT INTO "a ""b" (i, f) VALUES (2, 'NaN'), (2, 'NaN'), (3, '-0');
		ALTER ROLE headwater SET timezone = 'Asia/Tokyo'`)
	m.run(follow(origin, "whole", "", `a "b`) + follow(origin, "part", "(d numeric, i int)", `a "b`) + "CREATE INDEX ON part (i); FLUSH")
	for range 2 {
		m.want("SELECT * FROM whole ORDER BY i", origin.run(`SET timezone = 'UTC'; SELECT * FROM "a ""b" ORDER BY i`))
		m.want("SELECT * FROM part WHERE i = 2", origin.run(`SELECT d, i FROM "a ""b" WHERE i = 2`))
		origin.run(`UPDATE "a ""b" SET d = 7, n = 1.5 WHERE i < 3`)
		m.run("FLUSH")
	}
	m.wantRefusal(follow(origin, "s", "(i text)", `a "b`), "42804", `"i" is of type integer`)
	m.wantRefusal(follow(origin, "s", "(absent int)", `a "b`), "42703", "absent")
	m.wantRefusal(follow(origin, "s", "(i int PRIMARY KEY)", `a "b`), "0A000", "PRIMARY KEY")
	m.wantRefusal(follow(origin, "s", "", "absent"), "42P01", "cannot follow public.absent")
	m.wantRefusal("ALTER SOURCE part ADD COLUMN f float8", "0A000", "")
	m.run("DROP SOURCE whole; DROP SOURCE part")
	origin.await("SELECT count(*) FROM pg_stat_activity", "1")
}

func TestFollowerTakesWholeEpochsOnceThroughPowerFailures(t *testing.T) {
	t.Parallel()
	origin, m, random := newOrigin(t, func(c *server.Config) { c.BatchRows = 3 }), newMachine(t, func(c *server.Config) { c.BatchRows = 2 }), rand.New(rand.NewPCG(1, 3))
	origin.run(`CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts SELECT generate_series(0, 9), 0;
		CREATE MATERIALIZED VIEW balances AS SELECT balance FROM accounts`) // with equal rows
	m.run(follow(origin, "balances", "", "balances") + `CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(balance), max(balance) FROM balances; FLUSH`)
	for round := range 8 {
		var writer sync.WaitGroup
		writing, stop := context.WithCancel(t.Context())
		url := origin.server.URL()
		writer.Go(func() {
			// It waits for each answer: a statement whose client has given up may still commit, at any later time.
			for n := round; writing.Err() == nil; n++ {
				_, _ = query(t.Context(), url, fmt.Sprintf("UPDATE accounts SET balance = balance + CASE id WHEN %d THEN 9 ELSE -1 END", n*n%10))
			}
		})
		for range 5 + random.IntN(20) {
			m.want("SELECT count, sum FROM total", "10|0")
		}
		if round%2 == 0 {
			m.losePower()
		}
		if stop(); round%2 == 1 {
			origin.losePowerUnheard(m)
		}
		writer.Wait()
		m.await("FLUSH", "")
		m.want("SELECT * FROM balances ORDER BY 1", origin.run("SELECT * FROM balances ORDER BY 1"))
		m.want("SELECT * FROM total", origin.run("SELECT count(*), sum(balance), max(balance) FROM balances"))
	}
}

// losePowerUnheard keeps a follower from hearing what the server says once its syncs do nothing.
func (m *machine) losePowerUnheard(follower *machine) {
	follower.run("ALTER SOURCE balances PAUSE")
	m.losePower()
	follower.run("ALTER SOURCE balances RESUME")
}

func TestFollowerStopsWithTheCause(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]string{
		"replaced":       "CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT n + 1 AS n FROM t",
		"given a column": "ALTER TABLE t ADD COLUMN m int",
		"does not exist": "DROP MATERIALIZED VIEW v",
		"no longer has":  "BEGIN; ALTER MATERIALIZED VIEW v RENAME TO old; ALTER MATERIALIZED VIEW other RENAME TO v; COMMIT",
		"expired":        strings.Repeat("INSERT INTO t SELECT generate_series(1, 100); FLUSH;", 4),
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			origin, m, relation := newOrigin(t, func(c *server.Config) { c.ChangeLogBytes = 100 }), newMachine(t), "v"
			if cause == "given a column" {
				relation = "t"
			}
			origin.run("CREATE TABLE t AS SELECT 1 AS n; CREATE MATERIALIZED VIEW v AS SELECT n FROM t; CREATE MATERIALIZED VIEW other AS SELECT 7 AS n FROM t")
			origin.subscribe("other", "").wantEpoch("1|7")
			m.run(follow(origin, "s", "", relation) + "FLUSH")
			if cause == "replaced" || cause == "given a column" {
				origin.run(change)
			} else {
				m.run("ALTER SOURCE s PAUSE")
				origin.run(change)
				m.run("ALTER SOURCE s RESUME")
			}
			for range 2 {
				m.await("SELECT status, error LIKE '%"+cause+"%' FROM hw.sources", "stopped|t")
				m.want("SELECT * FROM s", "1")
				m.run("ALTER SOURCE s RESUME WITH (skip = true)")
			}
		})
	}
}
