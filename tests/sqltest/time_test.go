package sqltest

import (
	"slices"
	"testing"
	"time"
)

// Rows leave by themselves as the wall clock passes, also across a restart. The
// test waits for that, and does not judge how soon it comes.
func TestRowsExpireAsTimePasses(t *testing.T) {
	t.Parallel()
	c := Start(t, Configs[0])
	c.WriteFile("", "clicks.csv", "who\nann\nann\nbo\n")
	c.Run(Split(`
		CREATE TABLE events (ts timestamptz, name text);
		CREATE MATERIALIZED VIEW recent AS SELECT name FROM events WHERE ts > now() - INTERVAL '1 second';
		CREATE MATERIALIZED VIEW due AS SELECT name FROM events WHERE ts + INTERVAL '1 second' < now();
		CREATE SOURCE clicks (who text) WITH (connector = 'file', path = 'clicks.csv');
		CREATE TABLE teams AS SELECT 'ann' AS who, 'red' AS team;
		CREATE MATERIALIZED VIEW counted WITH (state_ttl = '1 second') AS SELECT who, count(*) FROM clicks GROUP BY who;
		CREATE MATERIALIZED VIEW joined WITH (state_ttl = '1 second') AS SELECT team, count(*), min(who) FROM clicks JOIN teams USING (who) GROUP BY team;
		INSERT INTO events VALUES (now(), 'brief'), (now() + INTERVAL '1 day', 'lasting');
		FLUSH;`)...)
	if made := c.Exec("SELECT sum(rows_in) FROM hw.operators WHERE view = 'counted' AND operator LIKE 'Keep%'").Lines(); !slices.Equal(made, []string{"3"}) {
		t.Fatalf("%v clicks were given a lifetime, want 3", made)
	}
	c.Restart()
	for query, want := range map[string][]string{
		"SELECT * FROM recent":         {"lasting"},
		"SELECT * FROM due":            {"brief"},
		"SELECT count(*) FROM counted": {"0"},
		"SELECT count(*) FROM joined":  {"0"},
	} {
		for patience := time.Now().Add(time.Minute); !slices.Equal(c.Exec(query).Lines(), want); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(patience) {
				t.Fatalf("%s gives %v, want %v", query, c.Exec(query).Lines(), want)
			}
		}
	}
}
