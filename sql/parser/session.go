package parser

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var transactionOps = map[pg.TransactionStmtKind]ast.TransactionOp{
	pg.TransactionStmtKind_TRANS_STMT_BEGIN:       ast.Begin,
	pg.TransactionStmtKind_TRANS_STMT_START:       ast.Begin,
	pg.TransactionStmtKind_TRANS_STMT_COMMIT:      ast.Commit,
	pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:    ast.Rollback,
	pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:   ast.Savepoint,
	pg.TransactionStmtKind_TRANS_STMT_RELEASE:     ast.Release,
	pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO: ast.RollbackTo,
}

func (c *converter) transaction(s *pg.TransactionStmt) *ast.Transaction {
	op, ok := transactionOps[s.Kind]
	if !ok {
		c.refuse(0, "two-phase commit", "Use COMMIT or ROLLBACK.")
	}
	return &ast.Transaction{Op: op, Modes: transactionModes("", s.Options), Savepoint: s.SavepointName, Chain: s.Chain}
}

// transactionModes returns the settings that modes stand for, with a prefix to their names.
func transactionModes(prefix string, modes []*pg.Node) []ast.Setting {
	var settings []ast.Setting
	for _, node := range modes {
		mode := node.GetDefElem()
		value := mode.Arg.GetAConst().GetSval().GetSval()
		if flag := mode.Arg.GetAConst().GetIval(); value == "" {
			value = [...]string{"off", "on"}[flag.GetIval()]
		}
		settings = append(settings, ast.Setting{Name: prefix + mode.Defname, Value: value})
	}
	return settings
}

func (c *converter) set(s *pg.VariableSetStmt) ast.Statement {
	name := strings.ToLower(s.Name)
	set := &ast.Set{Settings: []ast.Setting{{Name: name}}, Local: s.IsLocal}
	switch {
	case s.Kind == pg.VariableSetKind_VAR_SET_VALUE:
		values := make([]string, len(s.Args))
		for i, arg := range s.Args {
			values[i] = c.settingValue(name, arg)
		}
		set.Settings[0].Value = strings.Join(values, ", ")
	case s.Kind == pg.VariableSetKind_VAR_SET_DEFAULT:
		set.Default = true
	case s.Kind == pg.VariableSetKind_VAR_RESET, s.Kind == pg.VariableSetKind_VAR_RESET_ALL:
		return &ast.Reset{Name: name}
	case s.Kind == pg.VariableSetKind_VAR_SET_CURRENT:
		c.refuse(c.find(pg.Token_FROM), "SET FROM CURRENT", "Give the value: SET name = value.")
	case name == "transaction":
		set.Settings = transactionModes("", s.Args)
	case name == "session characteristics":
		set.Settings = transactionModes("default_", s.Args)
	default:
		c.refuse(0, "SET "+s.Name, "Read everything that has to agree in one transaction.")
	}
	return set
}

func (c *converter) settingValue(name string, node *pg.Node) string {
	switch n := node.Node.(type) {
	case *pg.Node_AConst:
		literal := c.literal(n.AConst)
		if name == "search_path" && literal.Kind == ast.StringLiteral {
			return quoteIfNeeded(literal.Text)
		}
		return literal.Text
	case *pg.Node_TypeCast:
		return c.zoneOffset(n.TypeCast)
	}
	c.failf(c.locationOf(node), sqlerr.SyntaxError, "the value of a setting must be a constant")
	return ""
}

var plainWord = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func quoteIfNeeded(name string) string {
	if plainWord.MatchString(name) {
		tokens, err := scan(name)
		if err == nil && (tokens[0].keyword == pg.KeywordKind_NO_KEYWORD || tokens[0].keyword == pg.KeywordKind_UNRESERVED_KEYWORD) {
			return name
		}
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// zoneOffset turns the interval of SET TIME ZONE into a number of hours east of Greenwich.
func (c *converter) zoneOffset(interval *pg.TypeCast) string {
	pos, text := c.find(pg.Token_INTERVAL), interval.Arg.GetAConst().GetSval().GetSval()
	t, err := types.Interval.Limit(c.typeName(interval.TypeName).Modifiers...)
	var span types.Span
	if err == nil {
		span, err = types.ParseSpanAs([]byte(text), t)
	}
	switch {
	case err != nil:
		c.fail(pos, sqlerr.From(err))
	case span.Months != 0 || span.Days != 0:
		c.fail(pos, sqlerr.Invalid(`invalid value for parameter "TimeZone": "INTERVAL '%s'"`, text).
			WithDetail("Cannot specify months or days in time zone interval."))
	}
	seconds := span.Micros / 1e6
	hours := float64(seconds) / 3600
	if int64(hours*3600) != seconds {
		// The reader of the setting rounds towards zero.
		hours = math.Nextafter(hours, 2*hours)
	}
	return strconv.FormatFloat(hours, 'f', -1, 64)
}

func (c *converter) prepare(s *pg.PrepareStmt) *ast.Prepare {
	prepare := &ast.Prepare{Name: s.Name, Text: c.statementText()}
	for _, node := range s.Argtypes {
		prepare.Parameters = append(prepare.Parameters, c.typeName(node.GetTypeName()))
	}
	prepare.Statement = c.statement(s.Query)
	return prepare
}

var discarded = map[pg.DiscardMode]ast.Discarded{
	pg.DiscardMode_DISCARD_ALL:       ast.DiscardAll,
	pg.DiscardMode_DISCARD_TEMP:      ast.DiscardTemporary,
	pg.DiscardMode_DISCARD_PLANS:     ast.DiscardPlans,
	pg.DiscardMode_DISCARD_SEQUENCES: ast.DiscardSequences,
}

func (p *parser) declare() *ast.Declare {
	p.expect("declare")
	declare := &ast.Declare{Name: p.identifier(), Text: p.statementText()}
	noScroll := false
	for p.err == nil && !p.accept("cursor") {
		pos := p.peek(0).pos()
		switch {
		case p.accept("binary"):
			declare.Binary = true
		case p.accept("scroll"):
			declare.Scroll = true
		case p.accept("no", "scroll"):
			noScroll = true
		case !p.accept("insensitive") && !p.accept("asensitive"):
			p.unexpected("")
		}
		if declare.Scroll && noScroll {
			p.failf(pos, sqlerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
		}
	}
	declare.Hold = !p.accept("without", "hold") && p.accept("with", "hold")
	p.expect("for")
	if p.at("subscribe") {
		declare.Source = p.subscribe()
	} else {
		declare.Source = p.embeddedQuery(p.rest())
	}
	return declare
}

// fetch reads FETCH or MOVE.
func (p *parser) fetch() *ast.Fetch {
	node, c := p.grammar("", p.takeUntil(func() bool { return p.at("with", "(") }), "")
	if p.err != nil {
		return nil
	}
	s := node.GetFetchStmt()
	fetch := &ast.Fetch{
		Cursor:   s.Portalname,
		Move:     s.Ismove,
		Count:    s.HowMany,
		Backward: s.Direction == pg.FetchDirection_FETCH_BACKWARD,
		Absolute: s.Direction == pg.FetchDirection_FETCH_ABSOLUTE,
		Relative: s.Direction == pg.FetchDirection_FETCH_RELATIVE,
		Options:  p.options(),
	}
	switch {
	case c.find(pg.Token_ALL) != 0:
		fetch.Count = ast.AllRows
	case fetch.Count < 0 && !fetch.Absolute && !fetch.Relative:
		fetch.Count, fetch.Backward = -fetch.Count, !fetch.Backward
	}
	return fetch
}
