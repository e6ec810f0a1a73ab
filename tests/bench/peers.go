package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// eventRate is the events in one second of event time.
const eventRate = 100_000

// generate writes the Nexmark files where Flink's script looks for them, unless
// they are there, and returns that folder.
func generate(ctx context.Context, s settings) (string, error) {
	generator := filepath.Join(s.peers, "nexmark_gen.go")
	if _, err := os.Stat(generator); err != nil {
		return "", fmt.Errorf("the peer scripts are missing; name their folder with -peers: %w", err)
	}
	data, err := filepath.Abs(filepath.Join(s.cache, fmt.Sprintf("data-%d-%d", s.events, eventRate)))
	if err != nil {
		return "", err
	}
	counts := filepath.Join(data, "rows")
	if _, err := os.Stat(counts); err == nil {
		return data, nil
	}
	out, err := output(exec.CommandContext(ctx, "go", "run", generator, "-out", data, "-events", fmt.Sprint(s.events), "-rate", fmt.Sprint(eventRate)))
	if err != nil {
		return "", err
	}
	return data, os.WriteFile(counts, []byte(out), 0o644)
}

// runFlink times a query with the peer script, which checks Flink's row count
// against DuckDB's and leaves out start-up and a first run that warms the JVM.
func runFlink(ctx context.Context, s settings, query string) (m measurement, err error) {
	cmd := exec.CommandContext(ctx, "bash", filepath.Join(s.peers, "flink_nexmark.sh"), query)
	cmd.Env = append(os.Environ(), "PEERS_DIR="+s.cache, "ENGINES=flink",
		fmt.Sprint("EVENTS=", s.events), fmt.Sprint("RATE=", eventRate), fmt.Sprint("RUNS=", s.runs+1))
	out, err := output(cmd)
	if err != nil {
		return m, err
	}
	_, line, _ := strings.Cut(out, "\nflink ")
	var name string
	var skip float64
	if _, err := fmt.Sscan(line, &name, &m.rowsIn, &skip, &skip, &m.wall, &m.cpu, &skip, &skip, &skip, &m.peakMiB, &m.rowsOut); err != nil {
		return m, fmt.Errorf("cannot read Flink's result: %w\n%s", err, out)
	}
	return m, nil
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), nil
}
