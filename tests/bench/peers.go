package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
)

// The peers, as their script names them.
const flink, duckDB = "flink", "duckdb"

func (b *bench) peerScript() string { return filepath.Join(b.peers, "flink_nexmark.sh") }

// usable reports whether a peer is wanted and can run. If not, it prints why.
func (b *bench) usable(peer string, wanted bool) bool {
	reason := b.obstacle()
	if !wanted {
		reason = "-" + peer + "=false"
	}
	if reason != "" {
		b.note("Left out: %s (%s).", peer, reason)
	}
	return reason == ""
}

// obstacle returns what keeps the peers' script from running, or "". It needs all of this for either peer.
func (b *bench) obstacle() string {
	if _, err := os.Stat(b.peerScript()); err != nil {
		return "there is no " + b.peerScript() + "; name its folder with -peers"
	}
	programs := []string{"bash", "java", "javac"}
	for _, peer := range []string{flink, duckDB} {
		if installed, _ := filepath.Glob(filepath.Join(b.cache, peer+"-[0-9]*")); len(installed) == 0 {
			programs = append(programs, "micromamba")
		}
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return program + " is not installed"
		}
	}
	return ""
}

// runPeer times a query with the script, which holds Flink's count of rows against DuckDB's, and
// leaves out start-up and a first run. env has further settings of the script.
func (b *bench) runPeer(ctx context.Context, peer string, q query, events, runs int, env ...string) (m measurement, err error) {
	if _, err := b.dataset(ctx, usual, events); err != nil {
		return m, err
	}
	cmd := exec.CommandContext(ctx, "bash", b.peerScript(), q.name)
	cmd.Env = append(append(os.Environ(), env...), "PEERS_DIR="+b.cache, "ENGINES="+peer,
		fmt.Sprint("EVENTS=", events), fmt.Sprint("RATE=", eventRate), fmt.Sprint("RUNS=", runs+1))
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, child.Tied()
	cmd.SysProcAttr.Setpgid = true // so that the JVM ends with the script
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	if err != nil {
		return m, fmt.Errorf("%s on %s: %w\n%s", peer, q.name, err, out)
	}
	_, line, _ := strings.Cut(string(out), "\n"+peer+" ")
	var name string
	var wall, cpu, skip float64
	if _, err := fmt.Sscan(line, &name, &m.rowsIn, &skip, &skip, &wall, &cpu, &skip, &skip, &skip, &m.peak, &m.rowsOut); err != nil {
		return m, fmt.Errorf("cannot read the result of %s: %w\n%s", peer, err, out)
	}
	m.wall, m.cpu, m.peak = time.Duration(wall*float64(time.Second)), time.Duration(cpu*float64(time.Second)), m.peak<<20
	return m, nil
}

// agree checks that a peer, if it ran, has done the same work.
func agree(q query, ours, peer measurement) error {
	if peer == (measurement{}) || ours.rowsIn == peer.rowsIn && (q.updates || ours.rowsOut == peer.rowsOut) {
		return nil
	}
	return fmt.Errorf("%s: Headwater read %d rows and gave %d; a peer read %d and gave %d", q.name, ours.rowsIn, ours.rowsOut, peer.rowsIn, peer.rowsOut)
}
