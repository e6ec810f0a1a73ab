package parser

import (
	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func (l *lowerer) statement(node tidbNode) ast.Statement {
	switch s := node.(type) {
	case *tidb.InsertStmt:
		return l.insert(s)
	case *tidb.UpdateStmt:
		l.checkChange(s.With, s.Order, s.Limit, s.IgnoreErr)
		return &ast.Update{Table: l.changedTable(s.TableRefs), Where: l.condition(s.Where), Set: l.assignments(s.List)}
	case *tidb.DeleteStmt:
		if l.checkChange(s.With, s.Order, s.Limit, s.IgnoreErr); s.IsMultiTable {
			l.refuseSeveralTables()
		}
		return &ast.Delete{Table: l.changedTable(s.TableRefs), Where: l.condition(s.Where)}
	}
	return l.query(node)
}

// checkChange refuses the clauses that UPDATE and DELETE have in common.
func (l *lowerer) checkChange(with *tidb.WithClause, order *tidb.OrderByClause, limit *tidb.Limit, ignore bool) {
	switch {
	case with != nil:
		l.refuse(l.start(), "WITH before UPDATE or DELETE", "Put WITH inside a subquery.")
	case order != nil, limit != nil:
		l.refuse(l.start(), "ORDER BY or LIMIT in UPDATE or DELETE", "Choose the rows in a subquery: WHERE key IN (SELECT ... LIMIT n).")
	case ignore:
		l.refuse(l.start(), "IGNORE in UPDATE or DELETE", "Leave it out, and exclude the rows that would fail with WHERE.")
	}
}

func (l *lowerer) refuseSeveralTables() {
	l.refuse(l.start(), "changing rows through a join", keyListHint)
}

func (l *lowerer) changedTable(clause *tidb.TableRefsClause) ast.TableRef {
	table, ok := l.tableExpr(clause.TableRefs).(*ast.TableRef)
	if !ok {
		l.refuseSeveralTables()
		return ast.TableRef{}
	}
	return *table
}

func (l *lowerer) insert(s *tidb.InsertStmt) *ast.Insert {
	switch {
	case s.IsReplace:
		l.refuse(l.start(), "REPLACE", "Use INSERT ... ON DUPLICATE KEY UPDATE.")
	case len(s.PartitionNames) > 0:
		l.refuse(l.start(), "PARTITION", storageHint)
	}
	insert := &ast.Insert{Table: l.changedTable(s.Table).Name}
	for _, column := range s.Columns {
		insert.Columns = append(insert.Columns, ast.Name{Name: foldName(column.Name.O)})
	}
	switch {
	case s.Select != nil:
		insert.Source = l.query(s.Select)
	case len(s.Lists) > 1 || len(s.Lists[0]) > 0 || len(s.Columns) > 0:
		insert.Source = &ast.Query{Body: l.values(s.Lists)}
	}
	if s.IgnoreErr || len(s.OnDuplicate) > 0 {
		// A table has one key, so the conflict needs no target.
		l.names.upserted = insert.Table.Name
		insert.OnConflict = &ast.OnConflict{Pos: l.start(), Set: l.assignments(s.OnDuplicate)}
	}
	return insert
}

func (l *lowerer) values(lists [][]tidb.ExprNode) *ast.Values {
	rows := make([][]ast.Expr, len(lists))
	for i, list := range lists {
		if len(list) == 0 || len(list) != len(lists[0]) {
			l.failf(l.start(), sqlerr.SyntaxError, "VALUES lists must all be the same length, and not empty")
			break
		}
		rows[i] = make([]ast.Expr, len(list))
		for j, item := range list {
			rows[i][j] = l.exprOrDefault(item)
		}
	}
	return &ast.Values{Rows: rows}
}

// assignments converts SET. MySQL lets each assignment see those before it, and
// we do not, so columnRef refuses to read a column that has been assigned.
func (l *lowerer) assignments(list []*tidb.Assignment) []ast.Assignment {
	l.names.assigned = map[string]bool{}
	defer func() { l.names.assigned = nil }()
	var set []ast.Assignment
	for _, assignment := range list {
		column := ast.Name{Name: foldName(assignment.Column.Name.O)}
		set = append(set, ast.Assignment{Column: column, Value: l.exprOrDefault(assignment.Expr)})
		l.names.assigned[column.Name] = true
	}
	return set
}

func (l *lowerer) exprOrDefault(node tidb.ExprNode) ast.Expr {
	if d, ok := node.(*tidb.DefaultExpr); ok && d.Name == nil {
		return &ast.Default{Pos: l.pos(d)}
	}
	return l.expr(node)
}
