package catalog

import (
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
	// Fragment is the part of a plan that an edge node runs. Only nodes have them.
	Fragment Kind = "fragment"
	// System is a relation of schema hw.
	System Kind = "system view"
)

// Object is anything that has a name. It never changes once it is in a catalog.
// Its JSON form is part of the data directory and of the link protocol.
type Object struct {
	ID   plan.ID
	Kind Kind
	Name string
	// Fields are the columns that the object holds or gives.
	Fields []types.Field
	// Definition is the statement that created the object.
	Definition string `json:",omitempty"`
	// Transient marks a view that serves one subscription. It cannot be named,
	// and does not outlive the process.
	Transient bool `json:",omitempty"`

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
		return o.Fields[:len(o.Fields)-1]
	}
	return o.Fields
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
	return &Object{ID: o.ID + 1 + plan.ID(input), Kind: Fragment, Name: o.Name, Fields: p.Fields(), Plan: p}
}
