package file

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/headwater-sql/headwater/connectors"
)

func TestCoresDoNotChangeWhatIsRead(t *testing.T) {
	for name, forms := range map[string][]string{
		"f.csv": {
			"%d,%s\n", "%d,\"%s\n7,not a row\r\n\"\n", "%d,\"\"\"\n%s\"\r", "%d,5\" %s\r\n", "\n%d,\"%s\n", "x%d,%s\n",
		},
		"f.jsonl": {"{\"a\":%d,\"b\":%q}\n", "{\"b\":\"\\n\",\"a\":%d,\"c\":%q}\r\n", "\n{\"a\":%d,%q\n"},
	} {
		random, text := rand.New(rand.NewPCG(1, 2)), []byte(map[string]string{"f.csv": "a,b\n"}[name])
		const records = 20_000
		for i := range records {
			padding := random.IntN(200)
			if i%5000 == 4000 {
				padding = i * bufferSize / 10_000
			}
			text = fmt.Appendf(text, forms[random.IntN(len(forms))], i, strings.Repeat("p", padding))
		}
		for _, content := range []string{string(text), zstded(t, string(text))} {
			s, err := connectors.NewSource(config(newHost(t, map[string]string{name: content}), name))
			check(t, err)
			read := func(cores, maxRows int, r connectors.Range) []chunk {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
				chunks, err := readRanges(t, s, maxRows, r)
				check(t, err)
				return chunks
			}
			same := func(a, b []chunk) bool {
				x, y := join(a), join(b)
				slices.Sort(x.payloads)
				slices.Sort(y.payloads)
				return reflect.DeepEqual(x, y)
			}
			whole := connectors.Range{Partition: name, Until: connectors.NoEnd}
			alone, shared := read(1, 4096, whole), read(4, 50, whole)
			if all := join(alone); len(all.payloads) < records*9/10 || len(all.malformed) == 0 || !same(alone, shared) {
				t.Fatalf("%s: one core read %d records, and four %d or others", name, len(all.payloads), len(join(shared).payloads))
			}
			from, to := len(shared)/3, 2*len(shared)/3
			if middle := read(3, 4096, connectors.Range{Partition: name, From: shared[from].next, Until: shared[to].next.Offset}); !same(middle, shared[from+1:to+1]) {
				t.Errorf("%s: the middle differs when it is read again", name)
			}
		}
	}
}

func TestAFileThatIsAheadWaitsAndSaysWhenItHasMore(t *testing.T) {
	text := "a,b\n" + strings.Repeat("1,x\n", bufferSize)
	s, err := connectors.NewSource(config(newHost(t, map[string]string{"early.csv": text, "late.csv": text}), "*.csv"))
	check(t, err)
	var mu sync.Mutex
	ended := map[string]bool{}
	req := wholeRequest(t, s, fields)
	req.Ahead = func(name string) bool {
		mu.Lock()
		defer mu.Unlock()
		return name == "late.csv" && !ended["early.csv"]
	}
	check(t, s.Read(t.Context(), req, func(c *connectors.Chunk) error {
		if req.Ahead(c.Partition) || c.More == c.Last {
			t.Errorf("%s at %d: ahead is %v, more %v and last %v", c.Partition, c.Next.Offset, req.Ahead(c.Partition), c.More, c.Last)
		}
		mu.Lock()
		defer mu.Unlock()
		ended[c.Partition] = c.Last
		return nil
	}))
	if !ended["late.csv"] {
		t.Errorf("these have ended: %v", ended)
	}
}
