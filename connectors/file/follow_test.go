package file

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// followed drives a source with follow = true as the runtime would, and plays its folder's writer.
type followed struct {
	testing.TB
	host   connectors.Host
	path   string
	with   []string
	timing timing
	source *follower

	skipLost bool
	// progress is what a checkpoint would hold.
	at              map[string]connectors.Position
	rows, malformed []string
}

func follow(t testing.TB, path string, with ...string) *followed {
	f := &followed{TB: t, host: newHost(t, nil), path: path, with: append(with, "follow=true"), at: map[string]connectors.Position{}}
	f.timing = timing{poll: time.Millisecond, coarse: time.Second, moving: 20 * time.Millisecond, reopening: time.Hour, stalled: time.Hour}
	check(t, os.Mkdir(f.file("in"), 0o777))
	f.restart()
	return f
}

func (f *followed) restart() {
	c := config(f.host, f.path, f.with...)
	c.Options.Lookup("connector")
	c.Created = longAgo.Add(time.Hour)
	s, err := newSource(c)
	check(f, err)
	f.source = s.(*follower)
	f.source.tracker.timing = f.timing
	f.source.Recall(f.at)
}

func (f *followed) file(name string) string { return filepath.Join(f.host.FileRoots[0], name) }

func (f *followed) append(name, text string) {
	file, err := os.OpenFile(f.file(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	check(f, err)
	_, err = file.WriteString(text)
	check(f, errors.Join(err, file.Close()))
}

func (f *followed) content(name string) string {
	content, err := os.ReadFile(f.file(name))
	check(f, err)
	return string(content)
}

func (f *followed) rename(from, to string) { check(f, os.Rename(f.file(from), f.file(to))) }
func (f *followed) remove(name string)     { check(f, os.Remove(f.file(name))) }
func (f *followed) truncate(name string)   { check(f, os.Truncate(f.file(name), 0)) }

func (f *followed) list() (ends map[string]int64, err error) {
	partitions, err := f.source.Partitions(f.Context())
	ends = map[string]int64{}
	for _, p := range partitions {
		ends[p.Name] = p.End
		if _, known := f.at[p.Name]; !known {
			f.at[p.Name] = connectors.Position{}
		}
	}
	return ends, err
}

func (f *followed) read(ctx context.Context, ranges []connectors.Range, took func(*connectors.Chunk, []string)) error {
	var mu sync.Mutex
	return f.source.Read(ctx, connectors.ReadRequest{
		Ranges: ranges, MaxRows: 3, SkipLost: f.skipLost,
		NewBatch: func() *column.Batch { return column.NewBatch(types.Of(fields)) },
	}, func(c *connectors.Chunk) error {
		mu.Lock()
		defer mu.Unlock()
		var rows []string
		for row := range c.Batch.Rows {
			rows = append(rows, fmt.Sprintf("%d%s", c.Batch.Columns[0].Ints[row], c.Batch.Columns[1].Bytes(row)))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		took(c, rows)
		return nil
	})
}

// readUntil runs the source's own read until done says so, or it fails.
func (f *followed) readUntil(done func() bool) error {
	if done() {
		return nil
	}
	var ranges []connectors.Range
	for name, from := range f.at {
		ranges = append(ranges, connectors.Range{Partition: name, From: from, Until: connectors.NoEnd})
	}
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	err := f.read(ctx, ranges, func(c *connectors.Chunk, rows []string) {
		f.rows, f.at[c.Partition] = append(f.rows, rows...), c.Next
		for _, m := range c.Malformed {
			f.malformed = append(f.malformed, m.Position+" "+m.Detail)
		}
		if c.Last {
			delete(f.at, c.Partition)
		}
		if done() {
			cancel()
		}
	})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// flush reads all that the files now hold.
func (f *followed) flush() error {
	ends, err := f.list()
	if err != nil {
		return err
	}
	return f.readUntil(func() bool {
		for name, at := range f.at {
			if at.Offset < ends[name] {
				return false
			}
		}
		return true
	})
}

// replay returns the rows that a later view gets.
func (f *followed) replay() (all []string) {
	var ranges []connectors.Range
	for name, at := range f.at {
		ranges = append(ranges, connectors.Range{Partition: name, Until: at.Offset})
	}
	check(f, f.read(f.Context(), ranges, func(_ *connectors.Chunk, rows []string) { all = append(all, rows...) }))
	return all
}

func (f *followed) same(what string, got, want []string) {
	f.Helper()
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		names, _ := filepath.Glob(f.file("in/*"))
		f.Fatalf("%s gave %q, want %q\nfiles: %q\npartitions: %v", what, got, want, names, f.at)
	}
}

// want checks the rows so far, which are written as "1a 2b", before and after a restart.
func (f *followed) want(rows string) {
	f.Helper()
	for range 2 {
		check(f, f.flush())
		f.same("following", f.rows, strings.Fields(rows))
		f.same("rejecting", f.malformed, nil)
		f.same("a replay", f.replay(), f.rows)
		f.restart()
	}
}

func (f *followed) wantStop(cause string) {
	f.Helper()
	err := f.readUntil(func() bool { return false })
	if !errors.As(err, new(*connectors.StopError)) || !strings.Contains(err.Error(), cause) {
		f.Fatalf("got %v, want a stop because of %q", err, cause)
	}
}

func TestFollowWaitsForWholeRecords(t *testing.T) {
	f := follow(t, "in/*.csv")
	f.want("")
	for _, step := range [][2]string{
		{"a,", ""}, {"b\r\n1", ""}, {",x\r", ""}, {"\n2,\"y\n", "1x"}, {"\"\r\n3,z", "1x 2y"}, {"z\n", "1x 2y 3zz"},
	} {
		f.append("in/f.csv", step[0])
		check(t, f.flush())
		f.restart()
		f.same(step[0], strings.Fields(strings.Join(f.rows, " ")), strings.Fields(step[1]))
	}
	f.same("a replay", f.replay(), f.rows)
}

func TestFollowSaysMoreOnlyWhileRecordsAreThere(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("1,x\n", 7):         "[true true false]",
		strings.Repeat("1,x\n", 6):         "[true false]",
		strings.Repeat("1,x\n", 4) + "2,y": "[true false]",
	} {
		f := follow(t, "in/*.csv")
		f.append("in/f.csv", "a,b\n"+text)
		ends, err := f.list()
		check(t, err)
		var more []bool
		for name := range ends {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			left := strings.Count(text, "\n")
			err = f.read(ctx, []connectors.Range{{Partition: name, Until: connectors.NoEnd}}, func(c *connectors.Chunk, rows []string) {
				if more, left = append(more, c.More), left-len(rows); left == 0 {
					cancel()
				}
			})
			cancel()
		}
		if !errors.Is(err, context.Canceled) || fmt.Sprint(more) != want {
			t.Errorf("%q: got %v, %v; want %s", text, more, err, want)
		}
	}
}

func TestFollowTakesAClosedObjectWithoutItsLineEnd(t *testing.T) {
	f := follow(t, "in/f.jsonl")
	f.append("in/f.jsonl", `{"a":1}`)
	f.want("1")
	f.append("in/f.jsonl", "\n"+`{"a":2`)
	f.want("1")
	f.append("in/f.jsonl", "2}\nbad\n")
	check(t, f.flush())
	if !slices.Equal(f.rows, []string{"1", "22"}) || len(f.malformed) != 1 || !strings.HasPrefix(f.malformed[0], "in/f.jsonl:3 ") {
		t.Errorf("got %q and %q", f.rows, f.malformed)
	}
}

func TestFollowTakesCompressedFilesWhenComplete(t *testing.T) {
	for name, pack := range map[string]func(testing.TB, string) string{"in/f.csv.gz": zipped, "in/f.csv.zst": zstded} {
		f := follow(t, "in")
		first, second := pack(t, "a,b\n1,x\n"), pack(t, "2,y")
		f.append(name, first[:len(first)-3])
		f.want("")
		f.append(name, first[len(first)-3:])
		f.want("1x")
		f.append(name, second[:len(second)-3])
		check(t, f.flush())
		f.append(name, second[len(second)-3:])
		f.want("1x 2y")
	}
}

func TestFollowReportsBadFilesUntilTheyAreGone(t *testing.T) {
	for _, c := range []struct{ name, content, cause string }{
		{"in/f.csv", "a,c\n1,2\n", "lacks b"},
		{"in/f.csv", "PK\x03\x04", "zip"},
		{"in/f.csv.gz", zipped(t, "a,b\n1,x\n")[:20], "truncated"},
	} {
		f := follow(t, "in")
		f.append(c.name, c.content)
		check(t, os.Chtimes(f.file(c.name), longAgo, longAgo))
		wantError(t, f.flush(), sqlerr.BadFileFormat, c.name, c.cause)
		f.remove(c.name)
		f.want("")
	}
}

func TestCompleteAfter(t *testing.T) {
	f := follow(t, "in", "complete_after=1 hour")
	f.append("in/f.csv", "a,b\n1,x\n2,y")
	f.want("1x")
	check(t, os.Chtimes(f.file("in/f.csv"), longAgo, longAgo))
	f.want("1x 2y")
	f.append("in/f.csv", "es\n")
	f.wantStop("has been continued")
}

func TestRotatedFileIsFinishedByItsWriter(t *testing.T) {
	f := follow(t, "in/app.csv")
	f.append("in/app.csv", "a,b\n1,x\n2,")
	f.want("1x")
	f.rename("in/app.csv", "in/app.old")
	f.append("in/app.csv", "a,b\n4,w\n")
	f.want("1x 4w")
	f.rename("in/app.old", "in/app.csv.1")
	f.append("in/app.csv.1", "y\n3,z")
	f.want("1x 2y 4w")
	f.timing.reopening = 0
	f.restart()
	f.want("1x 2y 3z 4w")
}

func TestOlderRotationsAreLeftAlone(t *testing.T) {
	f := follow(t, "in/app.csv")
	f.append("in/app.csv.1", "a,b\n0,old\n")
	check(t, os.Chtimes(f.file("in/app.csv.1"), longAgo, longAgo))
	f.append("in/app.csv", "a,b\n1,x\n")
	f.append("in/other.csv", "a,b\n9,z\n")
	f.want("1x")
}

func TestAnotherLogWithTheSameLinesIsLeftAlone(t *testing.T) {
	f := follow(t, "in/app.csv")
	f.append("in/app.csv", "a,b\n1,x\n")
	f.append("in/all.csv", "a,b\n1,x\n9,other\n")
	f.want("1x")
	f.rename("in/app.csv", "away")
	check(t, f.flush())
	f.rename("away", "in/yesterday")
	f.append("in/yesterday", "2,y\n")
	f.restart()
	f.want("1x 2y")
}

func TestEqualFilesAreBothReadAndLinksOnce(t *testing.T) {
	f := follow(t, "in")
	f.append("in/north.csv", "a,b\n1,x\n")
	f.append("in/south.csv", "a,b\n1,x\n")
	check(t, os.Symlink("north.csv", f.file("in/current.csv")))
	f.want("1x 1x")
	f.append("in/north.csv", "2,y\n")
	f.want("1x 1x 2y")
}

func TestCopyThatLacksTheLastRowsIsNotReadAgain(t *testing.T) {
	f := follow(t, "in")
	f.append("in/app.csv", "a,b\n1,x\n2,y\n")
	f.append("in/app.csv.1", "a,b\n1,x\n2,y\n")
	f.append("in/app.csv", "3,z\n")
	f.want("1x 2y 3z")
	f.truncate("in/app.csv")
	f.append("in/app.csv", "a,b\n4,w\n")
	check(t, f.flush())
	f.same("following", f.rows, []string{"1x", "2y", "3z", "4w"})
	f.same("a replay", f.replay(), []string{"1x", "2y", "4w"})
}

func TestLossStopsTheFollower(t *testing.T) {
	for _, c := range []struct {
		cause, rows string
		harm        func(*followed)
	}{
		{"removed", "1x 2y", func(f *followed) {
			f.append("in/f.csv", "3,z\n")
			_, err := f.list()
			check(t, err)
			f.remove("in/f.csv")
		}},
		{"removed", "1x 2y", func(f *followed) {
			f.append("in/g.csv", "a,b\n3,z\n")
			_, err := f.list()
			check(t, err)
			f.remove("in/g.csv")
			f.restart()
		}},
		{"changed", "1x 2y 1x 7y", func(f *followed) {
			f.truncate("in/f.csv")
			f.append("in/f.csv", "a,b\n1,x\n7,y\n")
		}},
	} {
		f := follow(t, "in")
		f.append("in/f.csv", "a,b\n1,x\n2,y\n")
		f.want("1x 2y")
		c.harm(f)
		f.wantStop(c.cause)
		f.skipLost = true
		check(t, f.readUntil(func() bool { return f.malformed != nil }))
		check(t, f.flush())
		if f.same("skipping", f.rows, strings.Fields(c.rows)); len(f.malformed) != 1 || !strings.Contains(f.malformed[0], c.cause) {
			t.Errorf("the gap is reported as %q", f.malformed)
		}
	}
}

func TestRemovedFileEndsItsPartition(t *testing.T) {
	f := follow(t, "in")
	f.append("in/f.csv", "a,b\n1,x\n2,")
	f.want("1x")
	f.rename("in/f.csv", "away")
	check(t, f.flush())
	f.same("a replay", f.replay(), nil)
	f.rename("away", "in/f.csv")
	f.want("1x")

	f.source.tracker.stalled = 0
	check(t, f.flush())
	f.remove("in/f.csv")
	check(t, f.readUntil(func() bool { return len(f.at) == 0 }))
	if ends, _ := f.list(); len(ends) > 0 || len(f.malformed) != 1 || !strings.Contains(f.malformed[0], "before this line was finished") {
		t.Errorf("%v is left, after %q", ends, f.malformed)
	}
}

// TestRotationLosesAndRepeatsNothing rotates a log in every usual way, while the source
// looks, restarts and falls back to old checkpoints between any two steps.
func TestRotationLosesAndRepeatsNothing(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f := follow(t, []string{"in/app.csv", "in/*.csv", "in/app.csv*", "in"}[seed%4])
			saved := *f
			saved.at = maps.Clone(f.at)
			meddle := func() {
				switch random.IntN(8) {
				case 0, 1:
					check(t, f.flush())
				case 2:
					_, err := f.list()
					check(t, err)
				case 3:
					saved.at, saved.rows = maps.Clone(f.at), slices.Clone(f.rows)
				case 4:
					f.at, f.rows = maps.Clone(saved.at), slices.Clone(saved.rows)
					f.restart()
				}
			}
			inTwo := func(name, text string) {
				cut := random.IntN(len(text))
				f.append(name, text[:cut])
				meddle()
				f.append(name, text[cut:])
				meddle()
			}
			var want, older []string
			for range 5 {
				start := "a,b\n"
				if seed%3 == 0 { // every generation starts alike
					start, want = start+"0,started\n", append(want, "0started")
				}
				for range 1 + random.IntN(4) {
					inTwo("in/app.csv", fmt.Sprintf("%s%d,x\n", start, len(want)+1))
					start, want = "", append(want, fmt.Sprint(len(want)+1, "x"))
				}
				for i := len(older) - 1; i >= 0; i-- {
					next := fmt.Sprint("in/app.csv.", i+2, older[i][len("in/app.csv.1"):])
					f.rename(older[i], next)
					older[i] = next
					meddle()
				}
				older = append([]string{"in/app.csv.1"}, older...)
				if random.IntN(2) == 0 {
					f.rename("in/app.csv", older[0])
				} else {
					inTwo(older[0], f.content("in/app.csv"))
					f.truncate("in/app.csv")
				}
				meddle()
				if i := random.IntN(len(older)); filepath.Ext(older[i]) != ".gz" {
					inTwo(older[i]+".gz", zipped(t, f.content(older[i])))
					f.remove(older[i])
					older[i] += ".gz"
				}
			}
			f.want(strings.Join(want, " "))
		})
	}
}

func TestRotationNames(t *testing.T) {
	for _, name := range []string{"d/app.log.1", "d/app.log.12.gz", "d/app.log-20240304.zst", "d/app.log.2024-03-04T10:00", "d/app.log.gz"} {
		if unrotated(name) != "d/app.log" || !rotationOf(name, "d/app.log") {
			t.Errorf("%s is taken for %s", name, unrotated(name))
		}
	}
	for name, want := range map[string]bool{"app-2024-03-04.log.gz": true, "app.1.log": true, "app2.log": false, "apple.log": false, "app-b.log": false} {
		if rotationOf(name, "app.log") != want {
			t.Errorf("%s is a rotation of app.log: %v", name, !want)
		}
	}
}

// FuzzSurvey checks that the whole records of a text are those that any continuation starts with.
func FuzzSurvey(f *testing.F) {
	f.Add("1,x\r\n2,\"y\n\"\n3,z\r", "\n4,w\n", true)
	f.Add("{\"a\":1}\n{\"a\":2", "}\n", false)
	f.Fuzz(func(t *testing.T, text, more string, csv bool) {
		name := "in/f.jsonl"
		if text = strings.ToValidUTF8("{}\n"+text, "?"); csv {
			name, text = "in/f.csv", "a,b\n0,first\n"+text[3:]
		}
		f := follow(t, name)
		f.append(name, text)
		if f.flush() != nil {
			return
		}
		f.append(name, more+"\n")
		f.timing.reopening = 0
		f.rename(name, name+".1")
		f.restart()
		if f.flush() != nil {
			return
		}
		whole, err := readAll(t, config(f.host, name+".1"))
		if err == nil && (len(whole.rows) != len(f.rows) || !slices.EqualFunc(whole.malformed, f.malformed, func(a, b string) bool {
			return strings.HasPrefix(strings.Replace(a, ".1:", ":", 1), strings.Fields(b)[0])
		})) {
			t.Fatalf("at once %q %q, followed %q %q", whole.rows, whole.malformed, f.rows, f.malformed)
		}
	})
}

func BenchmarkScanOfUnchangedFiles(b *testing.B) {
	f := follow(b, "in")
	for i := range 5000 {
		name := fmt.Sprintf("in/%d.csv", i)
		f.append(name, fmt.Sprintf("a,b\n%d,x\n", i))
		check(b, os.Chtimes(f.file(name), longAgo, longAgo))
	}
	check(b, f.flush())
	for b.Loop() {
		_, err := f.list()
		check(b, err)
	}
}
