package catalog

import (
	"cmp"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Kind is a kind of object, as SQL spells it.
type Kind string

// The kinds of object.
const (
	Table  Kind = "table"
	Source Kind = "source"
	View   Kind = "materialized view"
	Sink   Kind = "sink"
	Model  Kind = "model"
	// PlainView is a named query, which stores nothing.
	PlainView Kind = "view"
	// Fragment is the part of a plan that an edge node runs. Only nodes have them.
	Fragment Kind = "fragment"
	// Replica is a node's copy of some columns of a table or view.
	Replica Kind = "replica"
	// System is a relation of schema hw, pg_catalog or information_schema.
	System Kind = "system view"
	Index  Kind = "index"
	Secret Kind = "secret"
	Engine Kind = "engine"
	// These two are the routines, which share their names.
	Function  Kind = "function"
	Aggregate Kind = "aggregate"
	// These three lie in no schema.
	Schema   Kind = "schema"
	Role     Kind = "role"
	Database Kind = "database"
)

// Object is anything that has a name. It never changes once it is in a catalog:
// ALTER makes another with the same ID.
// Its JSON form is part of the data directory and of the link protocol.
type Object struct {
	ID   plan.ID
	Kind Kind
	Name string
	// Schema is the ID of the schema that the object lies in.
	Schema plan.ID `json:",omitempty"`
	// Session is set for a temporary object: the session that alone sees it, and with which it ends.
	Session uint32 `json:",omitempty"`
	// Owner is set for all but roles and fragments. An index has that of its relation.
	Owner  plan.ID `json:",omitempty"`
	Grants Grants  `json:",omitempty"`
	// Comments has the comment on the object at 0, and those on its columns from 1.
	Comments map[int]string `json:",omitempty"`
	// Fields are the columns that the object holds or gives.
	Fields []types.Field
	// Definition is the statement that created the object.
	Definition string `json:",omitempty"`
	// MySQL is set if that is in MySQL's dialect.
	MySQL bool `json:",omitempty"`
	// Transient marks a view that serves one subscription or, if Successor is set, is
	// being built to replace another. It cannot be named, and does not outlive the process.
	Transient bool `json:",omitempty"`
	Successor bool `json:",omitempty"`
	// Brief marks a subscription's view that must not hold up the others for long.
	Brief bool `json:",omitempty"`
	// Revision counts the changes to the object's columns or query.
	Revision int `json:",omitempty"`
	// Uses has the objects that its query names.
	Uses []Use `json:",omitempty"`
	// Place is set for a view that has replaced another: the ID under which it was built.
	Place plan.ID `json:",omitempty"`
	// added counts the last columns, which the plain view being bound does not know of.
	added int

	// Rules has an entry for each field of a table.
	Rules []Rule `json:",omitempty"`
	// Key is the columns by which rows are stored and looked up. In a table or source it is
	// the primary key. In an index it has places in the fields of the indexed relation.
	Key []int `json:",omitempty"`
	// KeyLabel is the name that the statement gave the primary key, if it gave one.
	KeyLabel string `json:",omitempty"`
	// On is the relation of an index.
	On plan.ID `json:",omitempty"`
	// RowNumbers is set for a table that declares no key. Its key is then a
	// hidden last field, which numbers the rows as they are inserted.
	RowNumbers bool `json:",omitempty"`

	// EventTime is the WATERMARK of a table or source.
	EventTime *EventTime `json:",omitempty"`
	// Connector is set for a source or sink.
	Connector *Connector `json:",omitempty"`
	// Nodes is set for a source that edge nodes read, and a sink or model that they run: those
	// with all these labels.
	Nodes Labels `json:",omitempty"`
	// Region is where the data of any other source lies, if its owner has said so.
	Region string `json:",omitempty"`
	// NodeLabels has, by place in Fields, the label in each FROM NODE LABEL. On a node,
	// OwnLabels has their values.
	NodeLabels map[int]string `json:",omitempty"`
	OwnLabels  Labels         `json:",omitempty"`
	// Resident is residency = 'edge'. It is also set in what a node runs over such a source.
	Resident bool     `json:",omitempty"`
	Delivery Delivery `json:",omitzero"`
	Tuning   Tuning   `json:",omitzero"`
	// Original is set, on a node, for a replica and for a model that is trained elsewhere.
	Original *Original `json:",omitempty"`
	// JoinTime is set for a fragment that feeds a sub-join: the column by which its rows expire there.
	JoinTime *int `json:",omitempty"`
	// ExpireAfter is the age at which a sink drops a row. If its plan has a column more than
	// it has fields, that is the row's event time.
	ExpireAfter time.Duration `json:",omitempty"`

	// Plan is set for a view, sink, model or fragment.
	Plan     *plan.Plan     `json:",omitempty"`
	Training *plan.Training `json:",omitempty"`
	// Privacy is set for a private twin. Spending has the releases that a table or source has paid for.
	Privacy  *Privacy   `json:",omitempty"`
	Spending []Spending `json:",omitempty"`
	// FromNow is set if the plan skips the history of its append-only inputs.
	FromNow bool `json:",omitempty"`
	// Retain is set for a view that forgets old rows.
	Retain *Retention `json:",omitempty"`

	// Job is set for a view of which another engine runs a part. Part is set for the source and
	// the sinks that serve that job: they come and go with the view, and cannot be named.
	Job  *plan.Job `json:",omitempty"`
	Part bool      `json:",omitempty"`
	// AutoEngine is engine = 'auto'.
	AutoEngine bool `json:",omitempty"`
	// NewParts has them until the view is created, and Choice says how it came by its engine.
	NewParts []*Object `json:"-"`
	Choice   Choice    `json:",omitzero"`
	// EngineOptions are those of CREATE ENGINE.
	EngineOptions map[string]string `json:",omitempty"`

	// Routine is set for a function or aggregate.
	Routine *Routine `json:",omitempty"`
	// Attributes is set for a role.
	Attributes *Attributes `json:",omitempty"`
	// Value is a secret's. Only connectors are given it.
	Value string `json:",omitempty"`
}

// Choice is what the planner decided by itself, and why.
type Choice struct{ Action, Reason string }

// Retention keeps the rows whose time is at most Keep microseconds below its watermark.
type Retention struct {
	Column int
	Keep   int64
}

// Rule is what a table demands of a column.
type Rule struct {
	NotNull bool       `json:",omitempty"`
	Default *plan.Expr `json:",omitempty"`
}

// EventTime says which rows are on time. Durations are in microseconds.
type EventTime struct {
	Column int
	// Delay is how far a partition's watermark trails its greatest time.
	Delay int64
	// MaxFuture is how far a row's time may lie ahead of its arrival.
	MaxFuture int64
	// Start is the watermark with which partitions begin. It is plan.Beginning
	// except on a node that joined after the source had made a promise.
	Start int64
	// IdleAfter is the silence after which a partition stops holding time back, or 0 if it never does.
	IdleAfter int64 `json:",omitempty"`
}

// Connector is what a connector is made from.
type Connector struct {
	Options map[string]string
	Zone    string
	Created time.Time
	UID     string
	// Name is the object's first name.
	Name string `json:",omitempty"`
	// Secrets has, by name, the options whose values are those of secrets.
	Secrets map[string]plan.ID `json:",omitempty"`
	// Fleeting is set for a source that cannot be read again.
	Fleeting bool `json:",omitempty"`
	// StopOnError is on_error = 'stop'.
	StopOnError bool `json:",omitempty"`
	// Changes is set for a source whose rows have weights.
	Changes bool `json:",omitempty"`
	// Follows is the model that a generator keeps up with, and FollowedKey the encoded key in it.
	Follows     plan.ID `json:",omitempty"`
	FollowedKey []byte  `json:",omitempty"`
	// Metadata and Memo are those of connectors.Config.
	Metadata map[int]string `json:",omitempty"`
	Memo     []byte         `json:",omitempty"`
}

// Named reports whether SQL can refer to the object.
func (o *Object) Named() bool {
	return !o.Transient && !o.Part && o.Kind != Fragment && o.Kind != Replica
}

// IsRelation reports whether the object is named like a table, whether or not it has rows.
func (o *Object) IsRelation() bool {
	return o.Kind != Schema && o.Kind != Role && o.Kind != Database && o.Kind != Secret && o.Kind != Engine && o.Kind != Function && o.Kind != Aggregate
}

// Duplicate returns the error for an object whose name is taken.
func (o *Object) Duplicate() error {
	switch {
	case o.IsRelation():
		return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", o.Name)
	case o.Routine != nil:
		return sqlerr.New(sqlerr.DuplicateFunction, "function %q already exists with same argument types", o.Name)
	case o.Kind == Schema:
		return sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", o.Name)
	}
	return sqlerr.New(sqlerr.DuplicateObject, "%s %q already exists", o.Kind, o.Name)
}

// Stored reports whether the object's rows are kept.
func (o *Object) Stored() bool {
	return o.Kind == Table || o.Kind == View || o.Kind == Replica || o.IsJournal() || o.Kind == Source && !o.AppendOnly() && !o.Part
}

// Order returns the leading columns by which the object's stored rows are sorted.
func (o *Object) Order() []int {
	var order []int
	if o.Retain != nil {
		order = append(order, o.Retain.Column)
	}
	if len(o.Key) > 0 || o.AppendOnly() {
		return append(order, o.Key...)
	}
	for c := 0; c < len(o.Fields) && !o.Fields[c].Type.Kind.HasVariants(); c++ {
		order = append(order, c)
	}
	return order
}

// HasPrimaryKey reports whether the object's key is one that its statement declared.
func (o *Object) HasPrimaryKey() bool {
	return (o.Kind == Table || o.Kind == Source) && len(o.Key) > 0 && !o.RowNumbers
}

// Visible returns the fields that SQL can name.
func (o *Object) Visible() []types.Field {
	if o.RowNumbers {
		return o.Fields[:len(o.Fields)-1-o.added]
	}
	return o.Fields[:len(o.Fields)-o.added]
}

// Home returns the ID under which the object's rows and state are stored, and after
// which its fragments are numbered.
func (o *Object) Home() plan.ID { return cmp.Or(o.Place, o.ID) }

// KeyName returns the name of a table's primary key constraint.
func (o *Object) KeyName() string { return cmp.Or(o.KeyLabel, o.Name+"_pkey") }

// AppendOnly reports whether the object's rows are never retracted.
func (o *Object) AppendOnly() bool {
	if o.Kind == Source {
		return len(o.Key) == 0 && (o.Connector == nil || !o.Connector.Changes)
	}
	return o.IsJournal() || o.Plan != nil && o.Plan.AppendOnly
}

// HasWatermark reports whether the object makes promises about a column.
func (o *Object) HasWatermark(column int) bool {
	if o.Plan != nil {
		return len(o.Plan.Times[column].Clock) > 0
	}
	return o.EventTime != nil && o.EventTime.Column == column
}
