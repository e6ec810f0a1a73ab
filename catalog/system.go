package catalog

import (
	"strings"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

// DatabaseName is the name of the one database, and of its first user.
const DatabaseName = "headwater"

// The schemas that exist from the start.
const (
	PublicSchema      = "public"
	SystemSchema      = "hw"
	PGCatalog         = "pg_catalog"
	InformationSchema = "information_schema"
	TempSchema        = "pg_temp"
)

// The IDs of the objects that exist from the start, other than relations.
const (
	PublicID plan.ID = 900 + iota
	SystemSchemaID
	PGCatalogID
	InformationSchemaID
	TempID
	DatabaseID
	// RootID is the first user, a superuser.
	RootID
	// AdminID is hw_admin, whose members may reach outside the database.
	AdminID
	// MonitorID is hw_monitor, whose members see all sessions and all of schema hw.
	MonitorID
)

// FirstUserID is above the IDs of all system relations.
const FirstUserID plan.ID = 1000

// GivenID stands, in a one-shot plan, for rows that the caller hands to it.
const GivenID = FirstUserID - 1

// The relations of schema hw. Only the journals are stored; the others show the
// present state of the server. New columns go at the end.
var (
	DeadLetters  = monitored(systemView(1, "dead_letters", "source text, position text, reason text, detail text, payload text, at timestamptz, node text"))
	Sources      = systemView(2, "sources", "source text, node text, rows_read int8, lag int8, watermark timestamptz, status text, error text, dead_letters int8, last_error text, last_error_at timestamptz, queue float8")
	Views        = systemView(3, "views", "view text, engine text, status text, progress float8, rows int8, error text, job text, job_reads text[]")
	Engines      = systemView(13, "engines", "engine text, type text, status text, region text, capacity float8, price float8, slots int4, free_slots int4, rtt_ms float8, coordinate float8[], error text")
	Sinks        = systemView(4, "sinks", "sink text, connector text, status text, rows int8, backlog_bytes int8, error text, node text, expired int8")
	Operators    = systemView(5, "operators", "view text, operator text, node text, rows_in int8, rows_out int8, state_bytes int8, watermark timestamptz, waiting_for text, id int4, inputs int4[], reads text, fragment int4")
	Nodes        = systemView(6, "nodes", "name text, status text, labels text, capacity float8, load float8, coordinate float8[], address text, drained bool, spool_bytes int8, dropped_rows int8, link_version int4, certificate_expires timestamptz")
	Placements   = systemView(7, "placements", "view text, fragment int4, role text, node text, parent text, bytes_sent int8, rows_sent int8, keys text, latency_ms float8, error text, backlog_bytes int8")
	Links        = systemView(8, "links", "from_node text, to_node text, bytes_sent int8, rows_sent int8, rtt_ms float8, backlog_bytes int8")
	Decisions    = monitored(systemView(12, "decisions", "at timestamptz, view text, action text, reason text"))
	Models       = systemView(9, "models", "model text, key text, algorithm text, features text, rows int8, bytes int8, serving text, status text, key_values text[]")
	ModelMetrics = systemView(10, "model_metrics", "model text, key text, metric text, value float8")
	DriftEvents  = systemView(20, "drift_events", "model text, key text, at timestamptz, after_rows int8, detector text, mean_before float8, mean_after float8")

	ModelHistory  = systemView(60, "model_history", "model text, key text, at timestamptz, rows int8, metric text, value float8, no_change float8, constant float8")
	ModelFeatures = systemView(61, "model_features", "model text, position int4, feature text, categorical bool, type text, latest text")
)

// IsJournal reports whether the object is a system relation that stores its latest rows.
func (o *Object) IsJournal() bool { return o.ID == DeadLetters.ID || o.ID == Decisions.ID }

// PushKeyLife is how long the idempotency key of a push is remembered, at least.
const PushKeyLife = 24 * time.Hour

// PushKeys holds those keys, by the period in which each came. SQL cannot name it.
var PushKeys = func() *Object {
	o := systemView(11, "push_keys", "period timestamptz, source int8, key text, rows int8, rejected int8")
	o.Transient, o.Key, o.EventTime, o.Retain = true, []int{1, 2}, &EventTime{}, &Retention{Keep: PushKeyLife.Microseconds()}
	return o
}()

// system has the objects that are part of the program, and so are not stored.
var system = buildSystem([]*Object{
	DeadLetters, Sources, Views, Sinks, Operators, Nodes, Placements, Links, Decisions, Models, ModelMetrics, DriftEvents, PushKeys,
	Server, Deliveries, PrivacyBudgets, PrivacySpending,
	Tunings, Engines, ModelHistory, ModelFeatures,
	schema(SystemSchemaID, SystemSchema), schema(PGCatalogID, PGCatalog), schema(InformationSchemaID, InformationSchema), schema(TempID, TempSchema),
	{ID: AdminID, Kind: Role, Name: "hw_admin", Attributes: &Attributes{Inherit: true, ConnectionLimit: -1, MemberOf: []plan.ID{MonitorID}}},
	{ID: MonitorID, Kind: Role, Name: "hw_monitor", Attributes: &Attributes{Inherit: true, ConnectionLimit: -1}},
})

func buildSystem(objects []*Object) *Catalog {
	c := build(objects)
	if len(c.byID) < len(objects) {
		panic("catalog: two objects of the system have one ID")
	}
	return c
}

// IsSystem reports whether the object is part of the program, so that no statement can change it.
func (o *Object) IsSystem() bool { return system.byID[o.ID] != nil }

// Register adds a relation to the system's own, from an init function. Its ID lies from 100
// to 899, and must be free.
func Register(o *Object) {
	if o.ID < 100 || o.ID >= PublicID || system.byID[o.ID] != nil {
		panic("catalog: " + o.Name + " cannot have its ID")
	}
	system.byID[o.ID], system.byName[o.Address()] = o, o
}

// Initial returns the objects that a new database stores.
func Initial() []*Object {
	return []*Object{
		schema(PublicID, PublicSchema),
		{ID: DatabaseID, Kind: Database, Name: DatabaseName, Owner: RootID, Grants: grant(Everyone, Connect|Temporary)},
		{ID: RootID, Kind: Role, Name: DatabaseName, Attributes: &Attributes{
			Login: true, Superuser: true, CreateRole: true, CreateDatabase: true, Inherit: true, ConnectionLimit: -1,
		}},
	}
}

func grant(to plan.ID, p Privilege) []Grant { return []Grant{{To: to, By: RootID, Privileges: p}} }

func schema(id plan.ID, name string) *Object {
	return &Object{ID: id, Kind: Schema, Name: name, Owner: RootID, Grants: grant(Everyone, Usage)}
}

func systemView(id plan.ID, name, columns string) *Object {
	return SystemView(id, SystemSchemaID, name, columns)
}

// monitored keeps a relation for the members of hw_monitor.
func monitored(o *Object) *Object {
	o.Grants = grant(MonitorID, Select)
	return o
}

// SystemView returns a relation that everyone may read. columns is a list such as "oid oid, name name".
func SystemView(id, schema plan.ID, name, columns string) *Object {
	o := &Object{ID: id, Kind: System, Schema: schema, Name: name, Owner: RootID, Grants: grant(Everyone, Select)}
	for declaration := range strings.SplitSeq(columns, ", ") {
		column, typeName, _ := strings.Cut(declaration, " ")
		element, array := strings.CutSuffix(typeName, "[]")
		kind, ok := types.KindByName(element)
		if array {
			kind = kind.Array()
		}
		if !ok {
			panic("catalog: no type " + typeName)
		}
		o.Fields = append(o.Fields, types.Field{Name: column, Type: kind.Type()})
	}
	return o
}
