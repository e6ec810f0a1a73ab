package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// heaps are those that Flink is tried with.
var heaps = []string{"48m", "64m", "96m", "128m", "192m", "256m", "384m", "512m", "768m", "1g", "1536m", "2g", "3g", "4g", "6g"}

// memory holds our peak resident size against that of Flink with the smallest heap at which it finishes.
func (b *bench) memory(ctx context.Context) error {
	withFlink := b.usable(flink, b.flink)
	b.table("Query", "Peak memory", "Flink's", "Its heap", "Ratio", "Target")
	for _, q := range b.queries {
		ours, err := b.time(ctx, q, usual, b.events, launch{profile: "memory"})
		if err != nil {
			return err
		}
		peak, heap, share := absent, absent, math.NaN()
		if withFlink {
			var theirs measurement
			if heap, theirs, err = b.leanestFlink(ctx, q); err == nil {
				err = agree(q, ours, theirs)
			}
			if err != nil {
				return err
			}
			peak, share = mebibytes(theirs.peak), float64(ours.peak)/float64(theirs.peak)
		}
		b.row(q.name, mebibytes(ours.peak), peak, heap, ratio(share), "at most 0.5")
	}
	return nil
}

// leanestFlink notes the heap in the cache, so that a later run has only to confirm it.
func (b *bench) leanestFlink(ctx context.Context, q query) (string, measurement, error) {
	path := filepath.Join(b.cache, fmt.Sprintf("heap-%s-%d", q.name, b.events))
	noted, _ := os.ReadFile(path) // there is none at first
	// A starved JVM may collect for ever. This is about three times what the slowest query needs for its two runs.
	patience := time.Minute + time.Duration(b.events)*25*time.Microsecond
	heap, m, err := smallestHeap(string(noted), func(heap string) (measurement, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return b.runPeer(ctx, flink, q, b.events, 1, "HEAP="+heap, "JVM_OPTS=-XX:+UseParallelGC -XX:+ExitOnOutOfMemoryError")
	})
	if err == nil {
		err = ctx.Err() // an interrupted try says nothing of its heap
	}
	if err != nil {
		return "", m, err
	}
	return heap, m, os.WriteFile(path, []byte(heap), 0o644)
}

// smallestHeap returns the noted one if a try with it succeeds. Otherwise it bisects those above it, or all.
func smallestHeap(noted string, try func(heap string) (measurement, error)) (heap string, m measurement, err error) {
	low, high := slices.Index(heaps, noted)+1, len(heaps)
	if low > 0 {
		if m, err = try(noted); err == nil {
			return noted, m, nil
		}
	}
	for low < high {
		middle := (low + high) / 2
		if found, failure := try(heaps[middle]); failure == nil {
			heap, m, high = heaps[middle], found, middle
		} else {
			err, low = failure, middle+1
		}
	}
	if heap == "" {
		return "", m, fmt.Errorf("no heap was enough: %w", err)
	}
	return heap, m, nil
}
