package parser_test

import (
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/parser"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// A shape is SQL that grows by repeating what comes before and after its core.
type shape struct {
	head, before, core, after, tail string
	levels                          int // that each repetition adds, if more than one
}

func (s shape) sql(n int) string {
	return s.head + strings.Repeat(s.before, n) + s.core + strings.Repeat(s.after, n) + s.tail
}

func TestNesting(t *testing.T) {
	for name, s := range map[string]shape{
		"sum":               {head: "SELECT ", core: "1", after: "+1"},
		"concatenation":     {head: "SELECT ", core: "a", after: " || a"},
		"signs":             {head: "SELECT ", before: "+", core: "a"},
		"casts":             {head: "SELECT ", core: "1", after: "::int"},
		"parentheses":       {head: "SELECT ", before: "(", core: "1", after: ")"},
		"calls":             {head: "SELECT ", before: "f(x => ", core: "1", after: ")"},
		"arrays":            {head: "SELECT ARRAY", before: "[", core: "1", after: "]"},
		"case":              {head: "SELECT ", before: "CASE WHEN a THEN ", core: "1", after: " END"},
		"not":               {head: "SELECT ", before: "NOT ", core: "a"},
		"null tests":        {head: "SELECT ", core: "a", after: " ISNULL"},
		"time zones":        {head: "SELECT ", core: "a", after: " AT TIME ZONE z"},
		"collations":        {head: "SELECT ", core: "a", after: " COLLATE c"},
		"in":                {head: "SELECT ", core: "a", after: " IN (1, 2)"},
		"connectives":       {head: "SELECT ", before: "a OR b AND (", core: "c", after: ")", levels: 3},
		"unions":            {core: "SELECT 1, 2", after: " UNION SELECT 1, 2"},
		"joins":             {head: "SELECT * FROM ", core: "t", after: " JOIN t ON a AND b"},
		"derived tables":    {before: "SELECT * FROM (", core: "SELECT 1", after: ") t", levels: 2},
		"common tables":     {before: "WITH t AS (", core: "SELECT 1", after: ") TABLE t"},
		"subqueries":        {head: "SELECT ", before: "(SELECT 1 ORDER BY a OR b AND ", core: "c", after: ")", levels: 4},
		"windows":           {head: "SELECT ", before: "f() OVER (ORDER BY ", core: "c", after: ")"},
		"JSON":              {head: "SELECT ", before: "JSON_ARRAY(SELECT a OR b AND ", core: "c", after: ")", levels: 4},
		"keyword columns":   {head: "SELECT ", core: "1", after: " + t.and + t.end", levels: 2},
		"keyword labels":    {core: "SELECT 1", after: " end, 1 case UNION SELECT 1"},
		"in a watermark":    {head: "CREATE SOURCE s (WATERMARK FOR t AS ", core: "t", after: "-1", tail: ")"},
		"in a subscription": {head: "COPY (SUBSCRIBE (SELECT ", core: "1", after: "*1", tail: ")) TO STDOUT"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, n := range []int{parser.MaxDepth + 1, 10 * parser.MaxDepth} {
				if _, err := parser.Parse(s.sql(n)); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
					t.Errorf("%d repetitions: got %v, want 54001", n, err)
				}
			}
			// Each backend must get through the deepest tree that is let in.
			n := (parser.MaxDepth - 5) / max(1, s.levels)
			if _, err := parser.Parse(s.sql(n)); err != nil && !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
				t.Errorf("%d repetitions: %#v", n, err)
			}
		})
	}
}

func TestTooComplex(t *testing.T) {
	for name, sql := range map[string]string{
		"100,000 terms":      shape{head: "SELECT ", core: "1", after: "+1"}.sql(100_000),
		"chains in chains":   shape{head: "SELECT ", before: "(", core: "1", after: strings.Repeat("+1", 100) + ")"}.sql(100),
		"chain of between":   shape{head: "SELECT ", core: "a", after: " BETWEEN 1 AND 2 IS NULL"}.sql(10_000),
		"operator run":       shape{head: "SELECT ", before: "+-", core: "1"}.sql(200_000),
		"comment run":        shape{head: "SELECT ", before: "/*", core: " ", after: "*/"}.sql(200_000),
		"doubling between":   shape{head: "SELECT ", before: "(", core: "a", after: " BETWEEN b AND c)"}.sql(40),
		"doubling bounds":    shape{head: "SELECT ", before: "(a BETWEEN SYMMETRIC b AND ", core: "c", after: ")"}.sql(40),
		"doubling case":      shape{head: "SELECT ", before: "CASE ", core: "a", after: " WHEN 1 THEN 2 WHEN 2 THEN 1 END"}.sql(40),
		"repeated long text": shape{head: "SELECT CASE '" + strings.Repeat("x", 1<<18) + "'", after: " WHEN a THEN 1", tail: " END"}.sql(1000),
	} {
		if _, err := parser.Parse(sql); !sqlerr.Is(err, sqlerr.StatementTooComplex) || sqlerr.From(err).Position == 0 {
			t.Errorf("%s: got %#v, want 54001 with a position", name, err)
		}
	}
}

func TestWideStatements(t *testing.T) {
	for name, sql := range map[string]string{
		"values":     shape{head: "INSERT INTO t VALUES (0)", after: ", (-1)"}.sql(50_000),
		"in list":    shape{head: "SELECT a IN (0", after: ", -1", tail: ")"}.sql(20_000),
		"and":        shape{head: "SELECT a", after: " AND a + 1 <> 2"}.sql(5000),
		"or":         shape{head: "SELECT a", after: " OR (a = 1 AND NOT b) OR c BETWEEN 1 AND 2"}.sql(2500),
		"branches":   shape{head: "SELECT CASE a % 7", after: " WHEN -1 THEN a + 1", tail: " END"}.sql(5000),
		"statements": shape{after: "SELECT 1 + 1;"}.sql(2000),
		"string":     shape{head: "SELECT '", after: "+-", tail: "'"}.sql(50_000),
		"comment":    shape{head: "SELECT 1 ", after: "--"}.sql(50_000),
	} {
		if _, err := parser.Parse(sql); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMySQLLimits(t *testing.T) {
	for name, c := range map[string]struct {
		shape
		accepted, refused int
	}{
		"sum":            {shape{head: "SELECT ", core: "1", after: " DIV 1"}, 900, 100_000},
		"parentheses":    {shape{head: "SELECT ", before: "(", core: "1", after: ")"}, 900, 100_000},
		"escapes":        {shape{head: "SELECT ", before: "{x ", core: "1", after: "}"}, 900, 100_000},
		"not":            {shape{head: "SELECT ", before: "! ", core: "a"}, 900, 100_000},
		"strings":        {shape{head: "SELECT ", after: "'a' "}, 900, 100_000},
		"unions":         {shape{core: "SELECT 1", after: " UNION SELECT 1"}, 900, 100_000},
		"tables":         {shape{head: "SELECT 1 FROM t", after: ",t"}, 900, 10_000},
		"a column end":   {shape{head: "SELECT ", before: "CASE WHEN end THEN ", core: "1", after: " END"}, 900, 10_000},
		"or":             {shape{head: "SELECT a", after: " || a"}, 10_000, parser.MaxMySQLTokens / 2},
		"calls":          {shape{head: "SELECT ", before: "DAYOFWEEK(", core: "a", after: ")"}, 300, 900},
		"doubling calls": {shape{head: "SELECT ", before: "GREATEST(a, ", core: "b", after: ")"}, 5, 40},
		"aliases":        {shape{head: "SELECT CONCAT(a" + strings.Repeat(", a", 1000) + ") x HAVING x", after: " OR x"}, 100, 1000},
	} {
		if _, err := parser.ParseMySQL(c.sql(c.accepted)); err != nil {
			t.Errorf("%s, %d repetitions: %v", name, c.accepted, err)
		}
		if _, err := parser.ParseMySQL(c.sql(c.refused)); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%s, %d repetitions: got %v, want 54001", name, c.refused, err)
		}
	}
}
