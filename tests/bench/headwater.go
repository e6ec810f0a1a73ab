package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// runHeadwater starts a server with default settings on an empty directory, and
// times a query from CREATE SINK until FLUSH has seen the last checkpoint.
func runHeadwater(ctx context.Context, s settings, name, data, setup, query string) (m measurement, err error) {
	dir, err := os.MkdirTemp(s.cache, "headwater-")
	if err != nil {
		return m, err
	}
	defer os.RemoveAll(dir)
	const anyPort = "127.0.0.1:0"
	server := exec.CommandContext(ctx, s.server, "serve", "--data", dir, "--file-root", data, "--listen", anyPort, "--http", anyPort, "--cluster", anyPort)
	server.Args = append(server.Args, "--log-level", "warn")
	if s.profiles != "" {
		if err := os.MkdirAll(s.profiles, 0o755); err != nil {
			return m, err
		}
		server.Args = append(server.Args, "--cpu-profile", filepath.Join(s.profiles, "nexmark-"+name+".pprof"))
	}
	server.Stderr = os.Stderr
	greeting, err := server.StdoutPipe()
	if err != nil {
		return m, err
	}
	if err := server.Start(); err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, server.Process.Signal(os.Interrupt), server.Wait()) }()
	conn, err := connect(ctx, greeting)
	if err != nil {
		return m, err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, setup); err != nil {
		return m, err
	}

	before, _, err := usage(server.Process.Pid)
	if err != nil {
		return m, err
	}
	started := time.Now()
	if _, err := conn.Exec(ctx, "CREATE SINK discard WITH (connector = 'blackhole') AS "+query+"; FLUSH"); err != nil {
		return m, err
	}
	m.wall = time.Since(started).Seconds()
	if m.cpu, m.peakMiB, err = usage(server.Process.Pid); err != nil {
		return m, err
	}
	m.cpu -= before

	var rejected int64
	err = conn.QueryRow(ctx, `
		SELECT * FROM (SELECT sum(rows_read)::bigint FROM hw.sources) i, (SELECT rows FROM hw.sinks WHERE status = 'running') o,
		              (SELECT count(*) FROM hw.dead_letters) d`).Scan(&m.rowsIn, &m.rowsOut, &rejected)
	if err == nil && rejected > 0 {
		err = fmt.Errorf("%d rows became dead letters", rejected)
	}
	return m, err
}

// connect uses the address that a starting server prints.
func connect(ctx context.Context, greeting io.Reader) (*pgx.Conn, error) {
	for lines := bufio.NewScanner(greeting); lines.Scan(); {
		if _, url, found := strings.Cut(lines.Text(), "psql "); found {
			return pgx.Connect(ctx, url)
		}
	}
	return nil, errors.New("the server did not start")
}

// usage returns the CPU seconds and peak resident memory of a whole process.
func usage(pid int) (cpu float64, peakMiB int64, err error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, 0, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, 0, err
	}
	const ticksPerSecond = 100
	var user, system, peakKiB int64
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(fields[11]+" "+fields[12]+peak, &user, &system, &peakKiB)
	return float64(user+system) / ticksPerSecond, peakKiB >> 10, err
}
