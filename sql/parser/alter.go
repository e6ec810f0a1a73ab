package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/ast"
)

const alterHint = "ALTER can rename an object or a column, and add columns to a table or source. " +
	"For other changes, drop the object and create it again."

func (p *parser) alter() ast.Statement {
	start := p.next
	p.expect("alter")
	kind := p.objectKind()
	if kind == "" || p.at("all") {
		p.next = start
		return p.postgresStatement()
	}
	ifExists := p.accept("if", "exists")
	if kind == ast.TableObject {
		p.accept("only")
	}
	name := p.name()
	switch {
	case p.at("rename") && !p.at("rename", "constraint"):
		rename := &ast.Rename{Kind: kind, Name: name, IfExists: ifExists}
		p.expect("rename")
		if !p.at("to") {
			p.accept("column")
			rename.Column.Pos = p.peek(0).pos()
			rename.Column.Name = p.identifier()
		}
		p.expect("to")
		rename.To = p.identifier()
		return rename
	case p.at("add") && (kind == ast.TableObject || kind == ast.SourceObject):
		add := &ast.AddColumns{Kind: kind, Name: name, IfExists: ifExists}
		for more := true; more; more = p.accept(",") {
			add.Columns = append(add.Columns, p.addedColumn(kind))
		}
		return add
	}
	p.refuseAlteration()
	return nil
}

func (p *parser) refuseAlteration() {
	if !p.peek(0).isWord() {
		p.unexpected("")
	}
	p.refuse(p.peek(0).pos(), "this form of ALTER", alterHint)
}

func (p *parser) addedColumn(kind ast.ObjectKind) ast.AddedColumn {
	if !p.accept("add") || p.at("watermark", "for") {
		p.refuseAlteration()
	}
	p.accept("column")
	added := ast.AddedColumn{IfNotExists: p.accept("if", "not", "exists")}
	list := columnList{nodeLabels: map[ast.Pos]string{}}
	p.tableElement(&list)
	node, c := p.grammar("CREATE TABLE t (", list.tokens, ")")
	if p.err != nil {
		return added
	}
	columns, key := c.tableDefinition(node)
	if key != nil {
		p.refuse(c.find(pg.Token_PRIMARY), "adding a primary key", "Create a table that has the key, and fill it with INSERT.")
	}
	if p.err != nil {
		return added
	}
	added.ColumnDef = columns[0]
	if added.NodeLabel = list.nodeLabels[added.Pos]; added.NodeLabel != "" && kind == ast.TableObject {
		p.refuseNodeLabel(added.Pos)
	}
	return added
}
