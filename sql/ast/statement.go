package ast

// Statement is one SQL command. A *Query is a statement too.
type Statement interface{ statement() }

// ObjectKind is a kind of catalog object, as SQL spells it in lower case.
type ObjectKind string

// The kinds of object.
const (
	TableObject     ObjectKind = "table"
	SourceObject    ObjectKind = "source"
	ViewObject      ObjectKind = "materialized view"
	PlainViewObject ObjectKind = "view"
	SinkObject      ObjectKind = "sink"
	ModelObject     ObjectKind = "model"
)

// Options is a WITH (name = value, ...) clause. Names are in lower case, and
// values are the text of a string, number or word. A bare name means "true".
type Options map[string]string

// Create is what all CREATE statements have.
type Create struct {
	Name        Name
	IfNotExists bool
	// OrReplace is allowed for views, materialized or not.
	OrReplace bool
	Options   Options
	// Text is the whole statement as it was written.
	Text string
}

// Definition is any CREATE statement.
type Definition interface {
	Statement
	Head() Create
}

// Head returns c.
func (c Create) Head() Create { return c }

// ColumnDef declares a column of a table or source.
type ColumnDef struct {
	Pos
	Name    string
	Type    TypeName
	NotNull bool
	Default Expr
	// NodeLabel is the label in FROM NODE LABEL 'label'.
	NodeLabel string
}

// Watermark is WATERMARK FOR column AS expression.
type Watermark struct {
	Pos
	Column string
	Expr   Expr
}

// Stream is a query that runs continuously.
type Stream struct {
	Query *Query
	// EmitOnClose is EMIT ON WINDOW CLOSE.
	EmitOnClose bool
}

// Assignment is column = value in UPDATE.
type Assignment struct {
	Column Name
	Value  Expr
}

// AddedColumn is one ADD COLUMN.
type AddedColumn struct {
	ColumnDef
	IfNotExists bool
}

// OnConflict is ON CONFLICT. It means DO NOTHING if Set is empty.
type OnConflict struct {
	Pos
	// The target is Columns, or Constraint, or neither. With neither it is the
	// primary key, if there is one.
	Columns    []Name
	Constraint string
	Set        []Assignment
	Where      Expr
}

// CopyFormat is the options of COPY, with the defaults of its format filled in.
type CopyFormat struct {
	CSV       bool
	Header    bool
	Delimiter byte
	Null      string
}

// TransactionOp is a command that starts or ends a transaction.
type TransactionOp uint8

// The transaction commands.
const (
	Begin TransactionOp = iota
	Commit
	Rollback
)

type (
	// CreateTable is CREATE TABLE. PrimaryKey covers both ways to declare one.
	CreateTable struct {
		Create
		Columns    []ColumnDef
		PrimaryKey []Name
		Watermark  *Watermark
	}
	// CreateSource is CREATE SOURCE.
	CreateSource struct {
		Create
		Columns   []ColumnDef
		Watermark *Watermark
	}
	// CreateView is CREATE MATERIALIZED VIEW.
	CreateView struct {
		Create
		Columns []string
		Stream
	}
	// CreatePlainView is CREATE VIEW. Parsing its Text gives this statement again.
	CreatePlainView struct {
		Create
		Columns []string
		Query   *Query
	}
	// Rename is ALTER ... RENAME TO or, if Column has a name, RENAME COLUMN.
	Rename struct {
		Kind     ObjectKind
		Name     Name
		IfExists bool
		Column   Name
		To       string
	}
	// AddColumns is ALTER TABLE or ALTER SOURCE ... ADD COLUMN, ....
	AddColumns struct {
		Kind     ObjectKind
		Name     Name
		IfExists bool
		Columns  []AddedColumn
	}
	// CreateSink is CREATE SINK. FROM name arrives as SELECT * FROM name.
	CreateSink struct {
		Create
		Stream
	}
	// CreateModel is CREATE MODEL.
	CreateModel struct {
		Create
		Stream
	}
	// Drop is DROP.
	Drop struct {
		Kind     ObjectKind
		Names    []Name
		IfExists bool
		Cascade  bool
	}
	// Insert is INSERT. Source is nil for DEFAULT VALUES.
	Insert struct {
		Table   Name
		Columns []Name
		Source  *Query
		// Alias names the table in OnConflict and Returning.
		Alias      string
		OnConflict *OnConflict
		Returning  []Target
	}
	// Update is UPDATE.
	Update struct {
		Table     TableRef
		Set       []Assignment
		Where     Expr
		Returning []Target
	}
	// Delete is DELETE.
	Delete struct {
		Table     TableRef
		Where     Expr
		Returning []Target
	}
	// Subscribe is SUBSCRIBE TO. It has a Relation, or else a Stream.
	Subscribe struct {
		Relation Name
		Stream
		Options Options
	}
	// CopyOut is COPY ... TO STDOUT of a *Query or a *Subscribe.
	CopyOut struct {
		Source Statement
		Format CopyFormat
	}
	// Flush is FLUSH.
	Flush struct{}
	// Explain is EXPLAIN of a statement, or EXPLAIN VIEW of the one named.
	Explain struct {
		Statement Statement
		View      Name
		// Analyze is EXPLAIN ANALYZE, which is allowed only with View.
		Analyze bool
	}
	// Transaction is BEGIN, COMMIT, ROLLBACK or a synonym.
	Transaction struct {
		Op       TransactionOp
		ReadOnly bool
	}
	// Set is SET, or RESET if Reset is set. RESET ALL has no Name. A list of
	// values is joined with ", ".
	Set struct {
		Name, Value string
		Reset       bool
	}
	// Show is SHOW name.
	Show struct{ Name string }
	// Deallocate is DEALLOCATE. Name is empty for ALL.
	Deallocate struct{ Name string }
)

func (*Query) statement()        {}
func (*CreateTable) statement()  {}
func (*CreateSource) statement() {}
func (*CreateView) statement()   {}
func (*CreateSink) statement()   {}
func (*CreateModel) statement()  {}
func (*Drop) statement()         {}
func (*Insert) statement()       {}
func (*Update) statement()       {}
func (*Delete) statement()       {}
func (*Subscribe) statement()    {}
func (*CopyOut) statement()      {}
func (*Flush) statement()        {}
func (*Explain) statement()      {}
func (*Transaction) statement()  {}
func (*Set) statement()          {}
func (*Show) statement()         {}
func (*Deallocate) statement()   {}

func (*CreatePlainView) statement() {}
func (*Rename) statement()          {}
func (*AddColumns) statement()      {}
