package state

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestIndexAgreesWithAMap(t *testing.T) {
	for _, keys := range []int{3, 7, 60, 2000} {
		rng := rand.New(rand.NewPCG(1, uint64(keys)))
		var x Index
		slots, owners := map[string]int32{}, map[int32]string{}
		for step := range 40_000 {
			n := rng.IntN(keys)
			key := strings.Repeat(strconv.Itoa(n), min(n, 1+n%40))
			hash := Hash([]byte(key))
			want, present := slots[key]
			if slot, found := x.Find([]byte(key), hash); found != present || found && (slot != want || string(x.Key(slot)) != key) {
				t.Fatalf("step %d: %q is at %d, %v; want %d, %v", step, key, slot, found, want, present)
			}
			switch {
			case rng.IntN(10_000) == 0:
				x.Reset()
				clear(slots)
				clear(owners)
			case present && rng.IntN(2) == 0:
				if x.Remove(want); x.Holds(want) {
					t.Fatalf("step %d: slot %d is held after its removal", step, want)
				}
				delete(slots, key)
				delete(owners, want)
			default:
				slot, added := x.Add([]byte(key), hash)
				if owner, taken := owners[slot]; added == present || taken != present || taken && owner != key {
					t.Fatalf("step %d: %q got slot %d of %q, added %v", step, key, slot, owner, added)
				}
				slots[key], owners[slot] = slot, key
			}
			if x.Len() != len(slots) || x.Slots() > keys {
				t.Fatalf("step %d: %d keys in %d slots, want %d keys", step, x.Len(), x.Slots(), len(slots))
			}
		}
	}
}

func TestIndexGivesBackTheMemoryOfRemovedKeys(t *testing.T) {
	var x Index
	for i := range 50_000 {
		key := []byte(strings.Repeat("k", 100) + strconv.Itoa(i))
		if slot, _ := x.Add(key, Hash(key)); i >= 10 {
			x.Remove(slot)
		}
	}
	if x.Size() > 16<<10 {
		t.Errorf("%d keys take %d bytes", x.Len(), x.Size())
	}
}

func TestSharesCoverEachShardOnce(t *testing.T) {
	for workers := 1; workers <= Shards; workers++ {
		for worker := range workers {
			share := Share{Worker: worker, Workers: workers}
			first, last := share.bounds()
			for shard := range Shards {
				if within := int(first) <= shard && shard <= int(last); within != share.Owns(uint64(shard)<<56) {
					t.Fatalf("%+v has bounds %d to %d, and disagrees about shard %d", share, first, last, shard)
				}
			}
		}
	}
}

// Stored keys name their shard, so another hash would lose them.
func TestHashIsXXH3(t *testing.T) {
	if got := Hash(nil); got != 0x2d06800538d394c2 {
		t.Errorf("the empty key hashes to %#x", got)
	}
}
