package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// objectKind consumes the words that name a kind of object. It returns "" for
// kinds that Headwater does not have.
func (p *parser) objectKind() ast.ObjectKind {
	if p.accept("materialized", "view") {
		return ast.ViewObject
	}
	for _, kind := range []ast.ObjectKind{ast.TableObject, ast.SourceObject, ast.PlainViewObject, ast.SinkObject, ast.ModelObject} {
		if p.accept(string(kind)) {
			return kind
		}
	}
	return ""
}

func (p *parser) create() ast.Statement {
	start := p.next
	p.expect("create")
	modifier := p.peek(0)
	replace := p.accept("or", "replace")
	modifiersEnd := p.next
	_ = p.accept("global") || p.accept("local")
	transient := p.accept("temp") || p.accept("temporary") || p.accept("unlogged")
	kindAt := p.next
	kind := p.objectKind()
	switch {
	case kind == "":
		p.next = start
		return p.postgresStatement()
	case replace && kind != ast.ViewObject && kind != ast.PlainViewObject:
		p.refuse(modifier.pos(), "CREATE OR REPLACE", "Drop the "+string(kind)+", then create it again.")
	case transient:
		p.refuse(modifier.pos(), "a temporary or unlogged "+string(kind), "Create an ordinary one, and drop it when you are done.")
	case kindAt != modifiersEnd:
		p.fail(0, p.syntaxError(p.tokens[kindAt]))
	}

	head := ast.Create{OrReplace: replace, Text: p.text[p.tokens[start].start:p.tokens[len(p.tokens)-1].end]}
	if p.at("if", "not") {
		if replace {
			p.unexpected("Write either OR REPLACE or IF NOT EXISTS.")
		}
		p.expect("if", "not", "exists")
		head.IfNotExists = true
	}
	head.Name = p.name()
	switch kind {
	case ast.TableObject:
		if !p.at("(") && p.err == nil {
			// One of the forms without columns, which the converter names and refuses.
			p.next = start
			return p.postgresStatement()
		}
		return p.createTable(head)
	case ast.SourceObject:
		return p.createSource(head)
	case ast.ViewObject:
		return p.createView(head)
	case ast.PlainViewObject:
		return p.createPlainView(head)
	case ast.SinkObject:
		return p.createSink(head)
	default:
		head.Options = p.options()
		p.expect("as")
		return &ast.CreateModel{Create: head, Stream: p.stream()}
	}
}

// columnNames reads the names that a view gives its columns, if it does.
func (p *parser) columnNames() []string {
	var names []string
	if p.accept("(") {
		for more := true; more; more = p.accept(",") {
			names = append(names, p.identifier())
		}
		p.expect(")")
	}
	return names
}

func (p *parser) createPlainView(head ast.Create) *ast.CreatePlainView {
	view := &ast.CreatePlainView{Create: head, Columns: p.columnNames()}
	if p.at("with") {
		p.refuse(p.peek(0).pos(), "an option of a view", "Leave the WITH clause out.")
	}
	p.expect("as")
	view.Query = p.embeddedQuery(p.takeUntil(func() bool {
		return p.at("emit", "on", "window") ||
			p.at("with", "check") || p.at("with", "local", "check") || p.at("with", "cascaded", "check")
	}))
	switch {
	case p.at("emit"):
		p.refuse(p.peek(0).pos(), "EMIT in a view that is not materialized", "Use CREATE MATERIALIZED VIEW.")
	case p.at("with"):
		p.refuse(p.peek(0).pos(), "WITH CHECK OPTION", "Leave it out: rows cannot be changed through a view.")
	}
	return view
}

func (p *parser) createView(head ast.Create) *ast.CreateView {
	view := &ast.CreateView{Create: head, Columns: p.columnNames()}
	view.Options = p.options()
	if p.at("using") || p.at("tablespace") {
		p.refuse(p.peek(0).pos(), "USING or TABLESPACE", storageHint)
	}
	p.expect("as")
	view.Stream = p.stream()
	if p.at("with", "no", "data") {
		p.refuse(p.peek(0).pos(), "WITH NO DATA", "Leave it out: a view fills itself when it is created, and stays up to date.")
	}
	p.accept("with", "data")
	return view
}

func (p *parser) createSink(head ast.Create) *ast.CreateSink {
	sink := &ast.CreateSink{Create: head}
	sink.Options = p.options()
	switch {
	case p.accept("from"):
		sink.Query = selectFrom(p.name(), nil)
	case p.accept("as"):
		sink.Stream = p.stream()
	default:
		p.unexpected("Write CREATE SINK name FROM relation WITH (...), or CREATE SINK name WITH (...) AS query.")
	}
	if sink.Options == nil {
		sink.Options = p.options()
	}
	return sink
}

// stream reads a query and its EMIT clause. It stops before a WITH clause that
// follows them.
func (p *parser) stream() ast.Stream {
	start := p.next
	// None of these can continue a query, whatever its columns and aliases are called.
	tokens := p.takeUntil(func() bool {
		return p.next > start &&
			(p.at("emit", "on", "window") || p.at("with", "(") || p.at("with", "data") || p.at("with", "no", "data"))
	})
	stream := ast.Stream{Query: p.embeddedQuery(tokens)}
	if p.accept("emit") {
		p.expect("on", "window", "close")
		stream.EmitOnClose = true
	}
	return stream
}

func (p *parser) drop() ast.Statement {
	start := p.next
	p.expect("drop")
	drop := &ast.Drop{Kind: p.objectKind()}
	if drop.Kind == "" {
		p.next = start
		return p.postgresStatement()
	}
	drop.IfExists = p.accept("if", "exists")
	for more := true; more; more = p.accept(",") {
		drop.Names = append(drop.Names, p.name())
	}
	if drop.Cascade = p.accept("cascade"); !drop.Cascade {
		p.accept("restrict")
	}
	return drop
}

func (p *parser) subscribe() *ast.Subscribe {
	p.expect("subscribe")
	p.accept("to")
	subscribe := &ast.Subscribe{}
	switch {
	case p.accept("("):
		subscribe.Stream = p.stream()
		p.expect(")")
	case p.peek(0).isName():
		subscribe.Relation = p.name()
	default:
		p.unexpected("Write SUBSCRIBE TO name, or SUBSCRIBE TO (query).")
	}
	subscribe.Options = p.options()
	return subscribe
}

func (p *parser) copySubscribe() *ast.CopyOut {
	p.expect("copy", "(")
	subscribe := p.subscribe()
	p.expect(")")
	node, c := p.grammar("COPY (SELECT) ", p.rest(), "")
	if p.err != nil {
		return nil
	}
	return &ast.CopyOut{Source: subscribe, Format: c.copyFormat(node.GetCopyStmt())}
}

func (p *parser) explain() *ast.Explain {
	p.expect("explain")
	t := p.peek(0)
	analyze := p.accept("analyze") || p.accept("analyse")
	switch {
	case p.at("verbose"), t.kind == openParen && p.peek(1).isWord() && !p.peek(1).startsQuery():
		p.refuse(t.pos(), "EXPLAIN with options", "Write EXPLAIN directly before the statement.")
	case p.accept("materialized", "view"), p.accept("view"), p.accept("sink"), p.accept("model"):
		return &ast.Explain{View: p.name(), Analyze: analyze}
	case analyze:
		p.refuse(t.pos(), "EXPLAIN ANALYZE of a statement", "Use EXPLAIN to see its plan, or EXPLAIN ANALYZE VIEW name for a view that is running.")
	case p.at("explain"):
		p.unexpected("")
	}
	statement := p.statement()
	switch statement.(type) {
	case *ast.Query, *ast.Subscribe, *ast.CreateView, *ast.CreateSink, *ast.CreateModel, *ast.CreateTable, *ast.CreateSource:
	case *ast.CreatePlainView:
		p.refuse(t.pos(), "EXPLAIN of CREATE VIEW", "Explain the query of the view.")
	case *ast.Insert, *ast.Update, *ast.Delete:
		p.refuse(t.pos(), "EXPLAIN of INSERT, UPDATE or DELETE", "Explain a SELECT of the same rows.")
	default:
		p.fail(0, p.syntaxError(t))
	}
	return &ast.Explain{Statement: statement}
}

func (p *parser) createTable(head ast.Create) *ast.CreateTable {
	table := &ast.CreateTable{Create: head}
	list := p.columnList()
	table.Watermark = list.watermark
	table.Options = p.options()
	node, c := p.grammar("CREATE TABLE t ", append(list.tokens, p.rest()...), "")
	if p.err != nil {
		return nil
	}
	table.Columns, table.PrimaryKey = c.tableDefinition(node)
	for _, column := range table.Columns {
		if _, ok := list.nodeLabels[column.Pos]; ok {
			p.refuseNodeLabel(column.Pos)
		}
	}
	return table
}

func (p *parser) refuseNodeLabel(pos ast.Pos) {
	p.refuse(pos, "FROM NODE LABEL in a table", "Declare the column in a source that is read at edge nodes.")
}

func (p *parser) createSource(head ast.Create) *ast.CreateSource {
	source := &ast.CreateSource{Create: head}
	if !p.at("(") {
		p.unexpected("List the columns: CREATE SOURCE name (column type, ...) WITH (connector = ...).")
	}
	list := p.columnList()
	source.Watermark = list.watermark
	node, c := p.grammar("CREATE TABLE t ", list.tokens, "")
	if p.err != nil {
		return nil
	}
	var key []ast.Name
	if source.Columns, key = c.tableDefinition(node); key != nil {
		p.refuse(c.find(pg.Token_PRIMARY), "PRIMARY KEY in a source", "A source only appends rows. Leave the key out, or create a table.")
	}
	for i, column := range source.Columns {
		source.Columns[i].NodeLabel = list.nodeLabels[column.Pos]
	}
	source.Options = p.options()
	return source
}

// A columnList is the parenthesised part of CREATE TABLE or CREATE SOURCE, with
// our extensions lifted out of the tokens that are left for the grammar.
type columnList struct {
	tokens     []token
	watermark  *ast.Watermark
	nodeLabels map[ast.Pos]string // by the position of the column
}

func (p *parser) columnList() columnList {
	list := columnList{nodeLabels: map[ast.Pos]string{}}
	list.tokens = append(list.tokens, p.take(1)...)
	var separator []token
	for {
		switch {
		case p.at("watermark", "for"):
			if list.watermark != nil {
				p.failf(p.peek(0).pos(), sqlerr.InvalidTableDefinition, "only one WATERMARK may be declared")
			}
			list.watermark = p.watermark()
		case p.at(","), p.at(")") && separator != nil:
			p.unexpected("")
		default:
			if len(list.tokens) > 1 {
				list.tokens = append(list.tokens, separator...)
			}
			p.tableElement(&list)
		}
		if !p.at(",") {
			break
		}
		separator = p.take(1)
	}
	// The grammar reports a missing parenthesis, unless it finds an earlier fault.
	list.tokens = append(list.tokens, p.take(1)...)
	return list
}

// tableElement adds one column or table constraint to the list.
func (p *parser) tableElement(list *columnList) {
	column := p.peek(0)
	list.tokens = append(list.tokens, p.takeUntil(func() bool { return p.at(",") || p.at("from", "node") })...)
	if !p.at("from") {
		return
	}
	if !column.isName() {
		p.unexpected("")
	}
	p.expect("from", "node", "label")
	pos := p.peek(0).pos()
	if list.nodeLabels[column.pos()] = p.stringConstant(); list.nodeLabels[column.pos()] == "" {
		p.failf(pos, sqlerr.InvalidParameterValue, "a node label cannot be empty")
	}
	list.tokens = append(list.tokens, p.takeUntil(func() bool { return p.at(",") })...)
}

func (p *parser) watermark() *ast.Watermark {
	watermark := &ast.Watermark{Pos: p.peek(0).pos()}
	p.expect("watermark", "for")
	watermark.Column = p.identifier()
	p.expect("as")
	watermark.Expr = p.embeddedExpr(p.takeUntil(func() bool { return p.at(",") }))
	return watermark
}
