package exec

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/simd"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// randomKeys returns rows of every layout, with values that SQL holds equal but spells differently.
func randomKeys(t *testing.T, random *rand.Rand, rows, spread int, nulls bool) *column.Batch {
	b := column.NewBatch([]types.Type{types.Int8.Type(), types.Text.Type(), types.Float8.Type(), types.Bool.Type(), types.Numeric.Type()})
	for row := range rows {
		b.Columns[0].AppendInt(int64(random.IntN(spread)) << (8 * random.IntN(2)))
		b.Columns[1].AppendString([]string{"", "a", "a\x00"}[random.IntN(3)])
		b.Columns[2].AppendFloat([]float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN()}[random.IntN(4)])
		b.Columns[3].AppendBool(random.IntN(2) == 0)
		mustSucceed(t, b.Columns[4].AppendText([]byte([]string{"1.5", "1.50"}[random.IntN(2)]), nil))
		if b.EndRow(1); nulls && random.IntN(4) == 0 {
			b.Columns[random.IntN(len(b.Columns))].SetNull(row)
		}
	}
	return b
}

// checkNumbers holds a dictionary to the row encoding: rows have one number if, and only if, they have one key.
func checkNumbers(t *testing.T, d *dictionary, seen map[string]int32, b *column.Batch) {
	numbers := make([]int32, b.Rows)
	d.number(b.Columns, numbers)
	for i, number := range numbers {
		key := column.EncodeKey(nil, b.Columns, i)
		if entry := column.EncodeRow(nil, d.entries.Columns, int(number)); !bytes.Equal(entry, key) {
			t.Fatalf("key %x has the entry %x", key, entry)
		}
		if before, known := seen[string(key)]; known && before != number {
			t.Fatalf("key %x has the numbers %d and %d", key, before, number)
		}
		seen[string(key)] = number
	}
	if d.len() != len(seen) {
		t.Fatalf("%d entries for %d keys", d.len(), len(seen))
	}
}

func TestDictionaryNumbersEqualKeysAlike(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(1, 1)), map[string]int32{}
	var d dictionary
	for round := range 200 {
		if round%20 == 0 {
			d.reset()
			clear(seen)
		}
		checkNumbers(t, &d, seen, randomKeys(t, random, random.IntN(300), 1+round, round%3 == 2))
	}
}

func TestDictionaryTellsApartKeysWithOneHash(t *testing.T) {
	var d dictionary
	b, seen := column.NewBatch([]types.Type{types.Int8.Type(), types.Int8.Type()}), map[string]int32{}
	checkNumbers(t, &d, seen, b) // which draws the seed
	for round := range 2 {
		for i := range 300 {
			first := uint64(i % (50 + 50*round))
			b.Columns[0].AppendInt(int64(first))
			b.Columns[1].AppendInt(int64(simd.MixWord(d.seed, first))) // which cancels the hash so far
			b.EndRow(1)
		}
		if checkNumbers(t, &d, seen, b); d.hashes[0] != d.hashes[1] {
			t.Fatal("the keys were meant to share a hash")
		}
	}
}

func TestKeyListIsTheSameWhetherItRemembersOrNot(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var keys keyList
	remembered, rested := 0, 0
	for round := range 400 {
		b := randomKeys(t, random, []int{3, 500}[random.IntN(2)], []int{5, 1 << 30}[round/100%2], round%2 == 0)
		keys.fillLeading(b, len(b.Columns))
		if keys.resting > 0 {
			rested++
		} else if keys.rows > b.Rows {
			remembered++
		}
		for i := range b.Rows {
			if want := column.EncodeKey(nil, b.Columns, i); !bytes.Equal(keys.key(i), want) || keys.hashes[i] != state.Hash(want) {
				t.Fatalf("round %d, row %d: got key %x, want %x, or the hash is not its own", round, i, keys.key(i), want)
			}
		}
	}
	if remembered < 50 || rested < 50 {
		t.Errorf("it remembered in %d rounds and rested in %d, and should often do both", remembered, rested)
	}
}

// Each window brings a few keys, which never come back.
func TestKeyListForgetsOldKeys(t *testing.T) {
	const perWindow, batchesPerWindow = 4, 8
	var keys keyList
	b := column.NewBatch([]types.Type{types.Int8.Type()})
	for batch := range 20 * stint {
		b.Reset()
		for row := range leastRemembered {
			b.Columns[0].AppendInt(int64(batch/batchesPerWindow*perWindow + row%perWindow))
			b.EndRow(1)
		}
		if keys.fillLeading(b, 1); keys.resting > 0 || keys.distinct() > (stint/batchesPerWindow+1)*perWindow {
			t.Fatalf("in batch %d it has %d keys, and rests for %d", batch, keys.distinct(), keys.resting)
		}
	}
}

func TestKeyListShrinksAfterABurst(t *testing.T) {
	var keys keyList
	fill := func(rows, distinct int) {
		b := column.NewBatch([]types.Type{types.Int8.Type()})
		for row := range rows {
			b.Columns[0].AppendInt(int64(row % distinct))
			b.EndRow(1)
		}
		keys.fillLeading(b, 1)
	}
	fill(4000, 400)
	for range 2*stint + 1 {
		fill(leastRemembered, 60)
	}
	if keys.resting > 0 || len(keys.recent.buckets) > 16*60 {
		t.Errorf("it has %d buckets for %d keys, and rests for %d", len(keys.recent.buckets), keys.distinct(), keys.resting)
	}
	for range stint {
		fill(leastRemembered-1, 60)
	}
	if keys.recent.len() > 0 {
		t.Errorf("it still remembers %d keys of small batches", keys.recent.len())
	}
}
