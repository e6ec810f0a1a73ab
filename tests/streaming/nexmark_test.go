package streaming

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	market "github.com/headwater-sql/headwater/tests/nexmark"
	"github.com/headwater-sql/headwater/tests/pgtest"
	"github.com/headwater-sql/headwater/tests/sqltest"
)

const (
	lastQuery = 22
	// byProcessingTime is the query that has no batch answer.
	byProcessingTime = "q12"
	// rowsPerEpoch bounds the mean size of an epoch, so that the views are built change by change.
	rowsPerEpoch = 200
)

// An epoch takes a few dozen batches at most, so small batches make many epochs.
var nexmarkConfigs = []sqltest.Config{
	{Name: "one_worker", Workers: 1, BatchRows: 1},
	{Name: "evicting", Workers: 3, BatchRows: 3, Memory: 1},
}

// nexmark is the queries and their input.
type nexmark struct {
	// sections has the statements under each heading of nexmark.sql.
	sections map[string][]string
	events   map[string][]string
}

type query struct {
	name, sql string
	windowed  bool
}

func loadNexmark(t *testing.T) nexmark {
	t.Helper()
	n := nexmark{sections: map[string][]string{}, events: auctionEvents(t)}
	for _, s := range market.Sections {
		n.sections[strings.TrimSpace(s.Name+" "+s.Marks)] = sqltest.Split(s.SQL + ";")
	}
	return n
}

// queries returns those that have a batch answer.
func (n nexmark) queries(t *testing.T) []query {
	t.Helper()
	var queries []query
	for i := range lastQuery + 1 {
		name := fmt.Sprint("q", i)
		plain, windowed := n.sections[name], n.sections[name+" windowed"]
		if name == byProcessingTime {
			continue
		}
		if len(plain)+len(windowed) != 1 {
			t.Fatalf("%s must be one statement", name)
		}
		queries = append(queries, query{name, slices.Concat(plain, windowed)[0], windowed != nil})
	}
	return queries
}

// start runs a server whose sources, of two files each, have not been read yet.
func (n nexmark) start(t *testing.T, config sqltest.Config) *sqltest.Cluster {
	t.Helper()
	c := sqltest.Start(t, config)
	for table, lines := range n.events {
		writeInTwo(c, table, lines)
	}
	c.Run(slices.Concat(n.sections["sources"], n.sections["side_input"])...)
	return c
}

// TestNexmark compares each view with the same query run once over the files.
func TestNexmark(t *testing.T) {
	n := loadNexmark(t)
	batch := n.start(t, sqltest.Config{})
	for _, q := range n.queries(t) {
		t.Run(q.name, func(t *testing.T) {
			want := batch.Exec(q.sql)
			if want.Err != nil {
				t.Fatal(want.Err)
			}
			n.checkViews(t, q, nexmarkConfigs[0], want.Lines())
		})
	}
}

func TestNexmarkAgainstPostgres(t *testing.T) {
	n := loadNexmark(t)
	postgres := n.startPostgres(t)
	for _, q := range n.queries(t) {
		t.Run(q.name, func(t *testing.T) {
			sql := sqltest.ForPostgres(q.sql)
			if spelled := n.sections[q.name+" postgres"]; spelled != nil {
				sql = spelled[0]
			}
			n.checkViews(t, q, nexmarkConfigs[1], linesOf(t, postgres, sql))
		})
	}
}

// checkViews runs a query in each way that it can emit. Each has a new server,
// since only the first view of a source is sure to follow it as it is read.
func (n nexmark) checkViews(t *testing.T, q query, config sqltest.Config, want []string) {
	t.Helper()
	check := func(name, emit string) {
		t.Run(name, func(t *testing.T) {
			c := n.start(t, config)
			first := currentEpoch(t, c)
			c.Run("CREATE MATERIALIZED VIEW answer AS\n"+q.sql+emit, "FLUSH")
			epochs, rows := currentEpoch(t, c)-first, number(t, c, "SELECT sum(rows_read) FROM hw.sources")
			if rows > epochs*rowsPerEpoch {
				t.Errorf("%d rows came in only %d epochs", rows, epochs)
			}
			sameRows(t, c.Run("SELECT * FROM answer")[0].Lines(), want)
			if letters := c.Run("SELECT reason, detail FROM hw.dead_letters LIMIT 3")[0].Lines(); len(letters) > 0 {
				t.Errorf("dead letters: %q", letters)
			}
		})
	}
	check("updating", "")
	if q.windowed {
		check("on_close", " EMIT ON WINDOW CLOSE")
	}
}

// currentEpoch learns the epoch from the first row of a subscription.
func currentEpoch(t *testing.T, c *sqltest.Cluster) int {
	t.Helper()
	results := connect(t, c.URL()).Exec(t.Context(), "SUBSCRIBE TO side_input")
	if !results.NextResult() || !results.ResultReader().NextRow() {
		t.Fatal(results.Close())
	}
	epoch, err := strconv.Atoi(string(results.ResultReader().Values()[0]))
	if err != nil {
		t.Fatal(err)
	}
	return epoch
}

func TestNexmarkLogsToFiles(t *testing.T) {
	n := loadNexmark(t)
	c, q10 := n.start(t, nexmarkConfigs[1]), n.sections["q10"][0]
	c.Run("CREATE SINK q10 WITH (connector = 'file', path = 'log', format = 'csv') AS\n"+q10, "FLUSH")
	paths, err := filepath.Glob(filepath.Join(c.FileRoot(""), "log", "part-*"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, record := range records[1:] { // after the header
			record[3] = strings.Replace(record[3], "T", " ", 1) // a sink writes times in ISO 8601
			got = append(got, strings.Join(record, " | "))
		}
	}
	sameRows(t, got, c.Run(q10)[0].Lines())
}

// The windows of q12 depend on the clock, so this checks only that each bid is in one of them.
func TestNexmarkByProcessingTime(t *testing.T) {
	n := loadNexmark(t)
	c := n.start(t, nexmarkConfigs[1])
	c.Run(n.sections[byProcessingTime]...)
	answers := c.Run("SELECT bidder, sum(bids) FROM q12 GROUP BY bidder", "SELECT bidder, count(*) FROM bid GROUP BY bidder")
	sameRows(t, answers[0].Lines(), answers[1].Lines())
}

var sourceOptions = regexp.MustCompile(` WITH \(.*\)`)

// startPostgres returns a connection to a PostgreSQL that has the events in tables.
func (n nexmark) startPostgres(t *testing.T) *pgconn.PgConn {
	t.Helper()
	conn := connect(t, pgtest.Start(t))
	for _, source := range n.sections["sources"] {
		table := strings.Replace(sourceOptions.ReplaceAllString(source, ""), "CREATE SOURCE", "CREATE TABLE", 1)
		linesOf(t, conn, sqltest.ForPostgres(table))
	}
	for table, lines := range n.events {
		linesOf(t, conn, fmt.Sprintf("INSERT INTO %[1]s SELECT * FROM json_populate_recordset(NULL::%[1]s, '[%s]')", table, strings.Join(lines, ",")))
	}
	linesOf(t, conn, strings.Join(n.sections["side_input"], ";"))
	return conn
}
