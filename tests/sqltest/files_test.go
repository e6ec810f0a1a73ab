package sqltest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func awaitLines(t *testing.T, what string, get func() []string, want ...string) {
	t.Helper()
	for patience := time.Now().Add(time.Minute); !slices.Equal(get(), want); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(patience) {
			t.Fatalf("%s gives %q, want %q", what, get(), want)
		}
	}
}

func awaitQuery(t *testing.T, c *Cluster, query string, want ...string) {
	t.Helper()
	awaitLines(t, query, func() []string { return c.Exec(query).Lines() }, want...)
}

// No FLUSH helps here: new files are found, and old ones left behind, as time passes.
func TestFinishedFileLetsWindowsClose(t *testing.T) {
	t.Parallel()
	c := Start(t, Configs[0])
	c.WriteFile("", "in/1.csv", "ts\n2024-01-01 00:10\n")
	c.Run(Split(`
		CREATE SOURCE s (ts timestamp, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = 'in', follow = true, idle_after = '200 ms');
		CREATE MATERIALIZED VIEW hours AS SELECT window_start, count(*) FROM tumble(s, ts, INTERVAL '1 hour') GROUP BY 1 EMIT ON WINDOW CLOSE;
		FLUSH;`)...)
	c.WriteFile("", "in/2.csv.gz", "ts\n2024-01-01 00:20\n2024-01-01 01:10\n")
	awaitQuery(t, c, "SELECT * FROM hours", "2024-01-01 00:00:00 | 2")
}

func TestChangedFileStopsItsSource(t *testing.T) {
	t.Parallel()
	c := Start(t, Configs[0])
	c.WriteFile("", "in/1.csv", "n\n1\n2\n")
	c.Run(Split(`
		CREATE SOURCE s (n int) WITH (connector = 'file', path = 'in', follow = true);
		CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM s;
		FLUSH;`)...)
	c.WriteFile("", "in/1.csv", "n\n1\n4\n")
	if err := c.Exec("FLUSH").Err; err == nil || !strings.Contains(err.Error(), `"in/1.csv": what had been read from it has been changed`) {
		t.Fatalf("FLUSH gave %v", err)
	}
	c.check(os.Remove(filepath.Join(c.FileRoot(""), "in/1.csv")))
	c.WriteFile("", "in/2.csv", "n\n8\n")
	c.Run("ALTER SOURCE s RESUME WITH (skip = true)")
	awaitQuery(t, c, "SELECT * FROM total", "11")
}

func TestFilesRollBySizeAndTime(t *testing.T) {
	t.Parallel()
	c := Start(t, Configs[0])
	c.WriteFile("", "in/1.csv", "word\na\n")
	c.Run(Split(`
		CREATE SOURCE t (word text) WITH (connector = 'file', path = 'in', follow = true);
		CREATE SINK by_time FROM t WITH (connector = 'file', path = 'time', format = 'csv', roll_after = '100 ms');
		CREATE SINK by_size FROM t WITH (connector = 'file', path = 'size', format = 'csv', roll_size = '1 kB', roll_after = '1 day');`)...)
	awaitLines(t, "by_time", func() []string { return c.output("", "time/part-*") }, "a", "word")
	if early := c.output("", "size/part-*"); early != nil {
		t.Errorf("a file was published with only %q", early)
	}
	long := strings.Repeat("b", 600)
	c.WriteFile("", "in/2.csv", "word\n"+long+"\n")
	awaitLines(t, "by_time", func() []string { return c.output("", "time/part-*") }, "a", long, "word", "word")
	c.WriteFile("", "in/3.csv", "word\n"+long+"\n")
	awaitLines(t, "by_size", func() []string { return c.output("", "size/part-*") }, "a", long, "word")
}

func TestOneReadServesEveryViewsFilter(t *testing.T) {
	t.Parallel()
	c := Start(t, Configs[0])
	text := "n,note\n"
	for n := range 100 {
		text += fmt.Sprintf("%d,note %[1]d\n", n)
	}
	c.WriteFile("", "in/1.csv", text)
	c.Run(Split(`
		CREATE SOURCE s (n int, note text) WITH (connector = 'file', path = 'in', follow = true);
		CREATE MATERIALIZED VIEW a AS SELECT note FROM s WHERE n = 50;
		CREATE MATERIALIZED VIEW b AS SELECT note FROM s WHERE n = 60;
		FLUSH;`)...)
	c.WriteFile("", "in/2.csv", strings.ReplaceAll(text, "note ", "again "))
	awaitQuery(t, c, "SELECT * FROM a UNION ALL SELECT * FROM b ORDER BY 1", "again 50", "again 60", "note 50", "note 60")
	c.Run("CREATE MATERIALIZED VIEW notes AS SELECT count(DISTINCT note) FROM s", "FLUSH")
	c.WriteFile("", "in/3.csv", strings.ReplaceAll(text, "note ", "last "))
	awaitQuery(t, c, "SELECT * FROM notes", "300")
}
