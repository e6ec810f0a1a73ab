package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

const (
	// A round is one run of a workload, from empty directories, with so many crashes.
	crashesPerRound = 10
	// spareRounds are run only while some kind of moment has not been hit.
	spareRounds = 6

	serverClicks, nodeClicks = 50_000, 10_000
)

// hits counts the crashes that have landed in each kind of moment.
type hits map[string]int

// inRounds runs rounds until there have been enough crashes, and every kind of
// moment has had one. A seed fixes the choices, though not how far the processes
// get in between.
func inRounds(t *testing.T, moments []string, play func(t *testing.T, round int, random *rand.Rand, landed hits)) {
	landed := hits{}
	missed := func() (missed []string) {
		for _, moment := range moments {
			if landed[moment] == 0 {
				missed = append(missed, moment)
			}
		}
		return missed
	}
	rounds, done := (*kills+crashesPerRound-1)/crashesPerRound, 0
	for ; done < rounds || done < rounds+spareRounds && missed() != nil; done++ {
		if !t.Run(fmt.Sprintf("seed %d round %d", *seed, done), func(t *testing.T) {
			play(t, done, rand.New(rand.NewPCG(*seed, uint64(done))), landed)
		}) {
			return
		}
	}
	t.Logf("%d crashes: %v", done*crashesPerRound, landed)
	if missed() != nil {
		t.Errorf("no crash landed at these moments: %q", missed())
	}
}

// dawdle waits for a random time, and less if cue becomes true.
func dawdle(random *rand.Rand, longest time.Duration, cue func() bool) {
	deadline := time.Now().Add(time.Duration(random.Int64N(int64(longest))))
	for time.Now().Before(deadline) && !cue() {
		time.Sleep(time.Millisecond)
	}
}

// Sinks send only what a checkpoint holds. So a sink that has published some of its
// rows, and not all, proves that a crash came after a checkpoint and in mid-stream.
var killWorkload = combine(
	ticks, fileSink("ticks_out", "SELECT seq, sensor, power FROM ticks"),
	clicks, fileSink("clicks_out", revisits),
	edgeViews, tickViews, clickViews,
)

// aims are the first kills of every other round, which chance alone would be slow
// to hit. Each waits until its sink has published something.
var aims = []struct{ victim, sink string }{
	{"server", "clicks_out"}, {"server", "remote_out"}, {"node", "remote_out"}, {"both", "remote_out"},
}

func startKillCluster(t *testing.T) (*serverProcess, []*nodeProcess) {
	s := newServer(t)
	s.start("--memory", "16MiB")
	writeClicks(t, s.files, serverClicks)
	nodes := s.startNodes(2)
	for _, node := range nodes {
		writeClicks(t, node.files, nodeClicks)
	}
	return s, nodes
}

func TestKillAtAnyMoment(t *testing.T) {
	t.Parallel()
	s, nodes := startKillCluster(t)
	s.terminate()
	s.start()
	c := s.connect()
	c.run(killWorkload.statements...)
	c.awaitNodes(len(nodes))
	want := killWorkload.finish(c, s.files)
	// The undisturbed run is itself held to what the data must give.
	const bad = 2 * (serverClicks + 2*nodeClicks) / badEvery
	c.want("SELECT reason, count(*) FROM hw.dead_letters GROUP BY reason", fmt.Sprint("late|", bad), fmt.Sprint("malformed|", bad))
	c.want("SELECT sum(n), sum(seqs) FROM tumbling", fmt.Sprint(tickRows, "|", tickRows*(tickRows-1)/2))
	c.want("SELECT sum(n) FROM remote_hopping", strconv.Itoa(len(nodes)*3*tickRows))
	c.want("SELECT sum(n * visitors) FROM by_visits", strconv.Itoa(2*serverClicks-4*serverClicks/badEvery))
	c.want("SELECT sum(state_bytes) > 16 * 1024 * 1024 FROM hw.operators", "t") // so a small --memory must evict
	s.terminate()
	for _, node := range nodes {
		node.terminate()
	}

	moments := []string{"server amid DDL", "server amid ticks_out"}
	for _, aim := range aims {
		moments = append(moments, aim.victim+" amid "+aim.sink)
	}
	inRounds(t, moments, func(t *testing.T, round int, random *rand.Rand, landed hits) {
		s, nodes := startKillCluster(t)
		clients := startTraffic(t, s.url(), killWorkload)
		for crash := range crashesPerRound {
			// Often the kill follows hard on a sink's delivery, which the server has yet to record.
			sink := killWorkload.sinks[random.IntN(len(killWorkload.sinks))]
			published, cued := len(sinkFiles(t, s.files, sink)), random.IntN(2) == 0
			victim, node := []string{"server", "server", "node", "both"}[random.IntN(4)], nodes[random.IntN(len(nodes))]
			if round%2 == 0 && crash < len(aims) {
				victim, sink = aims[crash].victim, aims[crash].sink
				eventually(t, "output in "+sink, func() bool { return len(sinkFiles(t, s.files, sink)) > 0 })
			} else {
				dawdle(random, 800*time.Millisecond, func() bool { return cued && len(sinkFiles(t, s.files, sink)) > published })
			}
			if victim != "node" {
				s.kill()
			}
			if victim != "server" {
				node.kill()
			}
			if int(clients.defined.Load()) < len(killWorkload.statements) {
				landed[victim+" amid DDL"]++
			}
			for _, sink := range killWorkload.sinks {
				if n := len(sinkLines(t, s.files, sink)); 0 < n && n < len(want[sink]) {
					landed[victim+" amid "+sink]++
				}
			}
			if victim != "server" {
				node.start()
			}
			if victim != "node" {
				restartDifferently(s, random)
			}
		}
		c := s.connect()
		clients.finish(c)
		c.awaitNodes(len(nodes))
		killWorkload.finish(c, s.files).mustEqual(t, want)
	})
}

// restartDifferently starts a server with other settings, and now and then kills it during recovery first.
func restartDifferently(s *serverProcess, random *rand.Rand) {
	flags := []string{"--workers", strconv.Itoa(1 + random.IntN(5)), "--memory", []string{"16MiB", "16MiB", "1GiB"}[random.IntN(3)]}
	if random.IntN(4) == 0 {
		recovering := launch(s.t, s.command(flags...))
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		recovering.kill()
	}
	s.start(flags...)
}
