package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// subquery converts a statement in a place where only a query will do.
func (c *converter) subquery(node *pg.Node) *ast.Query {
	s := node.GetSelectStmt()
	if s == nil {
		c.refuse(c.locationOf(node), "changing rows inside a query", "Run INSERT, UPDATE or DELETE as a statement of its own.")
		return nil
	}
	return c.query(s)
}

func (c *converter) query(s *pg.SelectStmt) *ast.Query {
	query := &ast.Query{With: c.with(s.WithClause)}
	switch {
	case s.Op == pg.SetOperation_SETOP_UNION:
		query.Body = &ast.SetOperation{Op: ast.Union, All: s.All, Left: c.query(s.Larg), Right: c.query(s.Rarg)}
	case s.Op == pg.SetOperation_SETOP_INTERSECT:
		c.refuse(c.find(pg.Token_INTERSECT), "INTERSECT", "Join the two queries on all their columns, with SELECT DISTINCT.")
	case s.Op == pg.SetOperation_SETOP_EXCEPT:
		c.refuse(c.find(pg.Token_EXCEPT), "EXCEPT", "Use a LEFT JOIN, and keep the rows whose right side IS NULL.")
	case len(s.ValuesLists) > 0:
		query.Body = c.values(s.ValuesLists, c.expr)
	default:
		query.Body = c.selectBody(s)
	}
	for _, key := range s.SortClause {
		query.OrderBy = append(query.OrderBy, c.orderKey(key.GetSortBy()))
	}
	query.Limit, query.Offset = c.rowCount(s.LimitCount), c.rowCount(s.LimitOffset)
	if s.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		c.refuse(c.find(pg.Token_WITH, pg.Token_TIES), "WITH TIES", "Use ROWS ONLY, and add columns to ORDER BY that break the ties.")
	}
	if len(s.LockingClause) > 0 {
		c.refuse(c.lockingClause(), "locking rows with FOR UPDATE or FOR SHARE", "Leave the clause out.")
	}
	return query
}

func (c *converter) lockingClause() ast.Pos {
	for _, strength := range []pg.Token{pg.Token_UPDATE, pg.Token_SHARE, pg.Token_NO, pg.Token_KEY} {
		if pos := c.find(pg.Token_FOR, strength); pos != 0 {
			return pos
		}
	}
	return 0
}

// rowCount converts LIMIT or OFFSET, where NULL and ALL mean the same as no clause.
func (c *converter) rowCount(node *pg.Node) ast.Expr {
	if node.GetAConst().GetIsnull() {
		return nil
	}
	return c.expr(node)
}

func (c *converter) with(clause *pg.WithClause) []ast.CTE {
	if clause.GetRecursive() {
		c.refuse(c.find(pg.Token_WITH, pg.Token_RECURSIVE), "WITH RECURSIVE", "Write one join for each step of the recursion.")
	}
	var ctes []ast.CTE
	for _, node := range clause.GetCtes() {
		cte := node.GetCommonTableExpr()
		pos := c.pos(cte.Location)
		switch {
		case cte.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways:
			c.refuse(pos, "AS MATERIALIZED", "Leave MATERIALIZED out, or store the rows with CREATE MATERIALIZED VIEW.")
		case cte.SearchClause != nil, cte.CycleClause != nil:
			c.refuse(pos, "SEARCH or CYCLE", "Leave the clause out: it applies only to recursive queries.")
		}
		ctes = append(ctes, ast.CTE{Pos: pos, Name: cte.Ctename, Columns: words(cte.Aliascolnames), Query: c.subquery(cte.Ctequery)})
	}
	return ctes
}

func (c *converter) orderKey(key *pg.SortBy) ast.OrderKey {
	if key.SortbyDir == pg.SortByDir_SORTBY_USING {
		c.refuse(c.pos(key.Location), "ORDER BY ... USING", "Use ASC or DESC.")
	}
	descending := key.SortbyDir == pg.SortByDir_SORTBY_DESC
	nullsFirst := descending
	if key.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_DEFAULT {
		nullsFirst = key.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST
	}
	return ast.OrderKey{Expr: c.expr(key.Node), Descending: descending, NullsFirst: nullsFirst}
}

func (c *converter) values(lists []*pg.Node, convert func(*pg.Node) ast.Expr) *ast.Values {
	rows := make([][]ast.Expr, len(lists))
	for i, list := range lists {
		items := list.GetList().GetItems()
		if i > 0 && len(items) != len(rows[0]) {
			c.failf(c.locationOf(first(items)), sqlerr.SyntaxError, "VALUES lists must all be the same length")
			break
		}
		rows[i] = make([]ast.Expr, len(items))
		for j, item := range items {
			rows[i][j] = convert(item)
		}
	}
	return &ast.Values{Rows: rows}
}

func (c *converter) selectBody(s *pg.SelectStmt) *ast.Select {
	// Plain DISTINCT is a list of one empty node.
	if first(s.DistinctClause).GetNode() != nil {
		c.refuse(c.find(pg.Token_DISTINCT, pg.Token_ON), "DISTINCT ON", "Use GROUP BY with min or max, and join the result back for the other columns.")
	}
	if s.IntoClause != nil {
		c.refuse(c.find(pg.Token_INTO), "SELECT INTO", "Create the table, and fill it with INSERT.")
	}
	body := &ast.Select{Distinct: len(s.DistinctClause) > 0}
	for _, target := range s.TargetList {
		body.Targets = append(body.Targets, c.target(target.GetResTarget()))
	}
	for _, item := range s.FromClause {
		body.From = append(body.From, c.tableExpr(item))
	}
	body.Where = c.expr(s.WhereClause)
	// GROUP BY DISTINCT only removes repeated grouping sets, and there is just one.
	body.GroupBy = c.groupKeys(nil, s.GroupClause)
	body.Having = c.expr(s.HavingClause)
	if len(s.WindowClause) > 0 {
		c.refuse(c.find(pg.Token_WINDOW), "the WINDOW clause", overHint)
	}
	return body
}

// groupKeys appends the keys of GROUP BY, where (a, b) means the same as a, b.
func (c *converter) groupKeys(keys []ast.Expr, nodes []*pg.Node) []ast.Expr {
	for _, node := range nodes {
		if row := node.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			keys = c.groupKeys(keys, row.Args)
		} else {
			keys = append(keys, c.expr(node))
		}
	}
	return keys
}

func (c *converter) target(target *pg.ResTarget) ast.Target {
	if ref := target.Val.GetColumnRef(); ref != nil && isStar(ref) {
		column := c.columnRef(ref)
		return ast.Target{Expr: &ast.Star{Pos: column.Pos, Schema: column.Schema, Relation: column.Relation}}
	}
	name := target.Name
	if name == "" {
		name, _ = columnName(target.Val)
	}
	return ast.Target{Expr: c.expr(target.Val), Name: name}
}

// selectFrom builds SELECT columns FROM relation, or SELECT * if there are no columns.
func selectFrom(relation ast.Name, columns []string) *ast.Query {
	body := &ast.Select{From: []ast.TableExpr{&ast.TableRef{Name: relation}}}
	for _, column := range columns {
		body.Targets = append(body.Targets, ast.Target{Expr: &ast.ColumnRef{Pos: relation.Pos, Name: column}, Name: column})
	}
	if len(columns) == 0 {
		body.Targets = []ast.Target{{Expr: &ast.Star{Pos: relation.Pos}}}
	}
	return &ast.Query{Body: body}
}

func (c *converter) tableExpr(node *pg.Node) ast.TableExpr {
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		return new(c.tableRef(n.RangeVar))
	case *pg.Node_RangeSubselect:
		c.checkLateral(n.RangeSubselect.Lateral)
		return &ast.Subquery{Query: c.subquery(n.RangeSubselect.Subquery), Alias: alias(n.RangeSubselect.Alias)}
	case *pg.Node_RangeFunction:
		return c.tableFunction(n.RangeFunction)
	case *pg.Node_JoinExpr:
		return c.join(n.JoinExpr)
	case *pg.Node_RangeTableSample:
		c.refuse(c.find(pg.Token_TABLESAMPLE), "TABLESAMPLE", "Choose rows with WHERE or LIMIT.")
	default:
		c.refuse(c.locationOf(node), "XMLTABLE or JSON_TABLE", documentHint)
	}
	return nil
}

func (c *converter) checkLateral(lateral bool) {
	if lateral {
		c.refuse(c.find(pg.Token_LATERAL_P), "LATERAL", "Use a JOIN, with the condition that links the two sides in ON.")
	}
}

// tableRef accepts ONLY, which changes nothing where no table inherits.
func (c *converter) tableRef(v *pg.RangeVar) ast.TableRef {
	name := ast.Name{Pos: c.pos(v.Location), Schema: v.Schemaname, Name: v.Relname}
	if v.Catalogname != "" {
		c.refuseDatabaseName(name.Pos)
	}
	return ast.TableRef{Name: name, Alias: alias(v.Alias)}
}

func alias(a *pg.Alias) ast.Alias {
	return ast.Alias{Name: a.GetAliasname(), Columns: words(a.GetColnames())}
}

func (c *converter) tableFunction(f *pg.RangeFunction) *ast.TableFunction {
	c.checkLateral(f.Lateral)
	node := first(first(f.Functions).GetList().GetItems())
	call := node.GetFuncCall()
	switch {
	case f.IsRowsfrom:
		c.refuse(c.find(pg.Token_ROWS, pg.Token_FROM), "ROWS FROM", "Call each function as its own item of FROM.")
	case f.Ordinality:
		c.refuse(c.find(pg.Token_WITH, pg.Token_ORDINALITY), "WITH ORDINALITY", "Leave it out, and order the rows by one of their columns.")
	case len(f.Coldeflist) > 0:
		c.refuse(c.locationOf(f.Coldeflist[0]), "a column definition list", "Give only the names of the columns, as in AS t(a, b).")
	case call == nil:
		c.refuse(c.locationOf(node), "this expression in FROM", "Put it in a subquery: FROM (SELECT ...) AS t.")
	}
	if c.err != nil {
		return nil
	}
	function := &ast.TableFunction{Alias: alias(f.Alias)}
	args := call.Args
	if input := first(args).GetSubLink(); input.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		function.Input, args = c.subquery(input.Subselect), args[1:]
	}
	function.Call = c.call(call, args)
	for _, arg := range function.Call.Args {
		if inner, ok := arg.(*ast.Call); ok && inner.Name == "descriptor" {
			c.refuse(inner.Pos, "DESCRIPTOR", windowHint)
		}
	}
	return function
}

var joinKinds = map[pg.JoinType]ast.JoinKind{
	pg.JoinType_JOIN_INNER: ast.InnerJoin,
	pg.JoinType_JOIN_LEFT:  ast.LeftJoin,
	pg.JoinType_JOIN_RIGHT: ast.RightJoin,
	pg.JoinType_JOIN_FULL:  ast.FullJoin,
}

func (c *converter) join(j *pg.JoinExpr) *ast.Join {
	if j.Alias != nil || j.JoinUsingAlias != nil {
		c.refuse(c.locationOf(j.Rarg), "an alias for a join", "Give each table an alias, or wrap the join in (SELECT ...) AS name.")
	}
	return &ast.Join{
		Kind:    joinKinds[j.Jointype],
		Left:    c.tableExpr(j.Larg),
		Right:   c.tableExpr(j.Rarg),
		On:      c.expr(j.Quals),
		Using:   words(j.UsingClause),
		Natural: j.IsNatural,
	}
}
