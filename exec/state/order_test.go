package state

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
)

// Keys repeat, end in zeros, and lie in ranges that are deleted before and after them. The larger batches become tables.
func TestAnOrderedBatchHasTheSameEffect(t *testing.T) {
	d, random, want := newDisk(t), rand.New(rand.NewPCG(4, 4)), map[string]string{}
	randomKey := func() Key {
		key := append(Key{'d'}, bytes.Repeat([]byte{"sx"[random.IntN(2)]}, []int{0, 12, 20, 200}[random.IntN(4)])...)
		for range random.IntN(12) {
			key = append(key, "\x00a\xff"[random.IntN(3)])
		}
		return key
	}
	for _, records := range []int{1 << 12, 80_000, 10, 1 << 12, 20_000} {
		b := d.NewBatch()
		for i := range records {
			switch key, n := randomKey(), random.IntN(records); {
			case n < 8:
				until := key.end()
				b.DeleteRange(key, until)
				maps.DeleteFunc(want, func(k, _ string) bool { return string(key) <= k && k < string(until) })
			case n < records/4:
				b.Delete(key)
				delete(want, string(key))
			default:
				b.Set(key, []byte(strconv.Itoa(i)))
				want[string(key)] = strconv.Itoa(i)
			}
		}
		check(t, b.Commit())
		d.losePower()
		got := map[string]string{}
		check(t, d.Scan(Key{'d'}, func(rest, value []byte) error {
			got["d"+string(rest)] = string(value)
			return nil
		}))
		if !maps.Equal(got, want) || len(want) == 0 {
			t.Fatalf("after %d records the store has %d keys, want %d, or their values differ", records, len(got), len(want))
		}
	}
}
