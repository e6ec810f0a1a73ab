package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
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
	// System is a relation of schema hw.
	System Kind = "system view"
)

// Object is anything that has a name. It never changes once it is in a catalog:
// ALTER makes another with the same ID.
// Its JSON form is part of the data directory and of the link protocol.
type Object struct {
	ID   plan.ID
	Kind Kind
	Name string
	// Fields are the columns that the object holds or gives.
	Fields []types.Field
	// Definition is the statement that created the object.
	Definition string `json:",omitempty"`
	// Transient marks a view that serves one subscription or, if Successor is set, is
	// being built to replace another. It cannot be named, and does not outlive the process.
	Transient bool `json:",omitempty"`
	Successor bool `json:",omitempty"`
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
	// Key is a table's primary key.
	Key []int `json:",omitempty"`
	// RowNumbers is set for a table that declares no key. Its key is then a
	// hidden last field, which numbers the rows as they are inserted.
	RowNumbers bool `json:",omitempty"`

	// EventTime is the WATERMARK of a table or source.
	EventTime *EventTime `json:",omitempty"`
	// Connector is set for a source or sink.
	Connector *Connector `json:",omitempty"`
	// Nodes is set for a source that edge nodes read: those with all these labels.
	Nodes Labels `json:",omitempty"`

	// Plan is set for a view, sink, model or fragment.
	Plan     *plan.Plan     `json:",omitempty"`
	Training *plan.Training `json:",omitempty"`
	// FromNow is set if the plan skips the history of its append-only inputs.
	FromNow bool `json:",omitempty"`
	// Retain is set for a view that forgets old rows.
	Retain *Retention `json:",omitempty"`
}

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
}

// Named reports whether SQL can refer to the object.
func (o *Object) Named() bool { return !o.Transient && o.Kind != Fragment }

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
func (o *Object) KeyName() string { return o.Name + "_pkey" }

// ReadsNodes reports whether edge nodes run a part of the object's plan.
func (o *Object) ReadsNodes() bool {
	return o.Plan != nil && slices.ContainsFunc(o.Plan.Inputs, func(in plan.Input) bool { return in.Fragment != nil })
}

// AppendOnly reports whether the object's rows are never retracted.
func (o *Object) AppendOnly() bool {
	return o.Kind == Source || o.ID == DeadLetters.ID || o.Plan != nil && o.Plan.AppendOnly
}

// HasWatermark reports whether the object makes promises about a column.
func (o *Object) HasWatermark(column int) bool {
	if o.Plan != nil {
		return len(o.Plan.Times[column].Clock) > 0
	}
	return o.EventTime != nil && o.EventTime.Column == column
}

// IDs returns how many consecutive IDs the object takes: its own, and one for
// each input in case that has a fragment.
func (o *Object) IDs() int {
	if o.Plan == nil {
		return 1
	}
	return 1 + len(o.Plan.Inputs)
}

// Fragment returns the object that edge nodes run to feed one input of o's plan,
// or nil if the server reads that input.
func (o *Object) Fragment(input int) *Object {
	p := o.Plan.Inputs[input].Fragment
	if p == nil {
		return nil
	}
	return &Object{ID: o.Home() + 1 + plan.ID(input), Kind: Fragment, Name: o.Name, Fields: p.Fields(), Plan: p}
}
