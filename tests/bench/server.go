package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/headwater-sql/headwater/tests/child"
)

// launch is how a server differs from one with default settings.
type launch struct {
	// profile names the CPU profile of a timed run.
	profile string
	// cores is zero for all.
	cores child.Cores
	flags []string
}

// session is a connection to a server.
type session struct {
	conn *pgx.Conn
	pid  int
}

// process is a server of its own, with a session.
type process struct {
	session
	*child.Server
	data string
}

// withServer starts one on an empty directory, and stops it after use.
func (b *bench) withServer(ctx context.Context, l launch, use func(*process) error) error {
	return b.withFolder(func(data string) error {
		p, err := b.start(ctx, data, l)
		if err != nil {
			return err
		}
		return errors.Join(use(p), p.stop(ctx))
	})
}

// withFolder lends an empty one. It lies in the cache, since the system's temporary folder may be in memory.
func (b *bench) withFolder(use func(string) error) error {
	dir, err := os.MkdirTemp(b.cache, "headwater-")
	if err != nil {
		return err
	}
	return errors.Join(use(dir), os.RemoveAll(dir))
}

func (b *bench) start(ctx context.Context, data string, l launch) (*process, error) {
	if b.profiles != "" && l.profile != "" {
		l.flags = append([]string{"--cpu-profile", b.profilePath(l.profile)}, l.flags...)
	}
	server, err := child.Serve(b.program, data, l.cores, l.flags...)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.Connect(ctx, server.URL)
	if err != nil {
		server.Kill()
		return nil, err
	}
	return &process{session{conn, server.Cmd.Process.Pid}, server, data}, nil
}

// profilePath returns a name that no earlier run has taken.
func (b *bench) profilePath(name string) string {
	for run := 1; ; run++ {
		path := filepath.Join(b.profiles, fmt.Sprintf("%s-%d.pprof", name, run))
		if _, err := os.Stat(path); err != nil {
			return path
		}
	}
}

func (p *process) stop(ctx context.Context) error { return errors.Join(p.conn.Close(ctx), p.Stop()) }

// diskBytes returns the size of the data directory.
func (p *process) diskBytes() (size int64, err error) {
	err = filepath.WalkDir(p.data, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				size += info.Size()
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // a compaction has removed it
			return nil
		}
		return err
	})
	return size, err
}

func (s session) exec(ctx context.Context, sql string) error {
	_, err := s.conn.Exec(ctx, sql)
	return err
}

// measurement is of one engine on one query.
type measurement struct {
	rowsIn, rowsOut int64
	wall, cpu       time.Duration
	// peak is the most bytes that were resident.
	peak int64
}

// rate is rows per CPU-second. It is NaN for the zero value.
func (m measurement) rate() float64 { return float64(m.rowsIn) / m.cpu.Seconds() }

// throughput is rows per second.
func (m measurement) throughput() float64 { return float64(m.rowsIn) / m.wall.Seconds() }

// measure times the whole process, from a CREATE statement until FLUSH has seen the last checkpoint.
// Its sources must have given exactly so many rows.
func (s session) measure(ctx context.Context, create string, rows int64) (measurement, error) {
	started, before := time.Now(), child.CPU(s.pid)
	if err := s.exec(ctx, create+"; FLUSH"); err != nil {
		return measurement{}, err
	}
	m := measurement{rowsIn: rows, wall: time.Since(started), cpu: child.CPU(s.pid) - before, peak: child.Memory(s.pid, "VmHWM")}
	return m, s.wantRead(ctx, rows)
}

func (s session) wantRead(ctx context.Context, want int64) error {
	var read, rejected int64
	err := s.conn.QueryRow(ctx, "SELECT sum(rows_read)::int8, (SELECT count(*) FROM hw.dead_letters) FROM hw.sources").Scan(&read, &rejected)
	if err == nil && (read != want || rejected > 0) {
		err = fmt.Errorf("the server read %d rows of %d, and has %d dead letters", read, want, rejected)
	}
	return err
}

// best has the least times of several runs, as the peers' script does, and the greatest peak.
func (b *bench) best(run timer) (measurement, error) {
	best, err := run()
	for i := 1; i < b.runs && err == nil; i++ {
		var m measurement
		m, err = run()
		best.wall, best.cpu, best.peak = min(best.wall, m.wall), min(best.cpu, m.cpu), max(best.peak, m.peak)
	}
	return best, err
}
