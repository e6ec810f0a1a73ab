package sqltest

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

var (
	materialized = regexp.MustCompile(`\b(CREATE|DROP) MATERIALIZED VIEW\b`)
	watermark    = regexp.MustCompile(`,\s*WATERMARK FOR \w+ AS \w+( - INTERVAL '[^']*')?`)
	windowCall   = regexp.MustCompile(
		`\b(tumble|hop|cumulate)\((\w+), (\w+), (INTERVAL '[^']*')(?:, (INTERVAL '[^']*'))?(?:, origin => ('[^']*'))?\)(?: AS (\w+))?`)
	sessionCall = regexp.MustCompile(`\bsession\((\w+), (\w+), (INTERVAL '[^']*')(?:, partition_by => (\w+))?\)(?: AS (\w+))?`)
)

// ForPostgres spells a statement for PostgreSQL. A materialized view becomes a
// plain view, which is computed afresh whenever it is read. A table loses its
// watermark. A call of tumble, hop, cumulate or session on a named relation becomes
// a subquery.
func ForPostgres(sql string) string {
	sql = materialized.ReplaceAllString(sql, "$1 VIEW")
	sql = watermark.ReplaceAllString(sql, "")
	return sessionCall.ReplaceAllStringFunc(windowCall.ReplaceAllStringFunc(sql, spellWindows), spellSessions)
}

// spellWindows lists, for each row, the windows that start at or before it and end after it.
func spellWindows(call string) string {
	m := windowCall.FindStringSubmatch(call)
	relation, time, slide := m[2], m[3], m[4]
	size, origin, alias := cmp.Or(m[5], slide), cmp.Or(m[6], "'1970-01-01'"), cmp.Or(m[7], relation)
	form := "(SELECT r.*, window_start, window_start + %[4]s AS window_end FROM %[1]s AS r, " +
		"generate_series(date_bin(%[3]s, r.%[2]s - %[4]s, %[5]s), r.%[2]s, %[3]s) AS window_start " +
		"WHERE r.%[2]s < window_start + %[4]s) AS %[6]s"
	if m[1] == "cumulate" {
		form = "(SELECT r.*, window_start, window_end FROM %[1]s AS r, date_bin(%[4]s, r.%[2]s, %[5]s) AS window_start, " +
			"generate_series(window_start + %[3]s, window_start + %[4]s, %[3]s) AS window_end " +
			"WHERE r.%[2]s < window_end) AS %[6]s"
	}
	return fmt.Sprintf(form, relation, time, slide, size, origin, alias)
}

// spellSessions finds, for each row, the nearest times of its partition that have
// no other within the gap before them, and after them.
func spellSessions(call string) string {
	m := sessionCall.FindStringSubmatch(call)
	relation, time, gap, key, alias := m[1], m[2], m[3], cmp.Or(m[4], "0"), cmp.Or(m[5], m[1])
	return fmt.Sprintf("(SELECT (r).*, max(t) FILTER (WHERE opens) OVER (PARTITION BY k ORDER BY t) AS window_start, "+
		"min(t) FILTER (WHERE closes) OVER (PARTITION BY k ORDER BY t DESC) + %[3]s AS window_end "+
		"FROM (SELECT r, %[4]s AS k, %[2]s AS t, (%[2]s <= lag(%[2]s) OVER w + %[3]s) IS NOT TRUE AS opens, "+
		"(lead(%[2]s) OVER w <= %[2]s + %[3]s) IS NOT TRUE AS closes FROM %[1]s AS r WHERE %[2]s IS NOT NULL "+
		"WINDOW w AS (PARTITION BY %[4]s ORDER BY %[2]s)) AS marked) AS %[5]s", relation, time, gap, key, alias)
}

// postgres is a schema of its own in a real PostgreSQL.
type postgres struct {
	t           testing.TB
	url, schema string
	clients     map[string]*client
}

var schemas atomic.Int64

func openPostgres(t testing.TB, url string) *postgres {
	t.Helper()
	p := &postgres{t: t, url: url, schema: fmt.Sprint("script", schemas.Add(1)), clients: map[string]*client{}}
	t.Cleanup(func() {
		for _, open := range p.clients {
			open.close()
		}
	})
	if r := p.exec(mainConnection, "CREATE SCHEMA "+p.schema); r.Err != nil {
		t.Fatal(r.Err)
	}
	return p
}

func (p *postgres) exec(connection, sql string) Result {
	p.t.Helper()
	if strings.EqualFold(sql, "FLUSH") {
		return Result{Tag: "FLUSH"}
	}
	if p.clients[connection] == nil {
		settings := map[string]string{"search_path": p.schema, "default_transaction_isolation": "repeatable read", "jit": "off"}
		p.clients[connection] = dial(p.t, p.url, settings, false)
	}
	spelled := ForPostgres(sql)
	r := p.clients[connection].exec(p.t, spelled)
	if r.Err != nil && r.Err.Position > 0 {
		// Right for an error that comes after all that was respelled.
		r.Err.Position += int32(len(sql) - len(spelled))
	}
	return r
}
