package catalog

import (
	"strings"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

// The two schemas.
const (
	PublicSchema = "public"
	SystemSchema = "hw"
)

// FirstUserID is above the IDs of all system relations.
const FirstUserID plan.ID = 1000

// GivenID stands, in a one-shot plan, for rows that the caller hands to it.
const GivenID = FirstUserID - 1

// The relations of schema hw. Only DeadLetters is stored; the others show the
// present state of the server. New columns go at the end.
var (
	DeadLetters  = systemView(1, "dead_letters", "source text, position text, reason text, detail text, payload text, at timestamptz, node text")
	Sources      = systemView(2, "sources", "source text, node text, rows_read int8, lag int8, watermark timestamptz, status text, error text")
	Views        = systemView(3, "views", "view text, engine text, status text, progress float8, rows int8, error text")
	Sinks        = systemView(4, "sinks", "sink text, connector text, status text, rows int8, backlog_bytes int8, error text")
	Operators    = systemView(5, "operators", "view text, operator text, node text, rows_in int8, rows_out int8, state_bytes int8, watermark timestamptz, waiting_for text")
	Nodes        = systemView(6, "nodes", "name text, status text, labels text")
	Placements   = systemView(7, "placements", "view text, fragment int4, role text, node text, parent text, bytes_sent int8, rows_sent int8")
	Links        = systemView(8, "links", "from_node text, to_node text, bytes_sent int8, rows_sent int8")
	Models       = systemView(9, "models", "model text, key text, algorithm text, features text, rows int8, bytes int8")
	ModelMetrics = systemView(10, "model_metrics", "model text, key text, metric text, value float8")

	system = []*Object{DeadLetters, Sources, Views, Sinks, Operators, Nodes, Placements, Links, Models, ModelMetrics}
)

func systemView(id plan.ID, name, columns string) *Object {
	o := &Object{ID: id, Kind: System, Name: name}
	for declaration := range strings.SplitSeq(columns, ", ") {
		column, typeName, _ := strings.Cut(declaration, " ")
		kind, ok := types.KindByName(typeName)
		if !ok {
			panic("catalog: no type " + typeName)
		}
		o.Fields = append(o.Fields, types.Field{Name: column, Type: kind.Type()})
	}
	return o
}
