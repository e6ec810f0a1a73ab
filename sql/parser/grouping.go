package parser

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// groupBy converts GROUP BY. The sets are nil for a plain list of keys.
func (c *converter) groupBy(clause []*pg.Node, distinct bool) (keys []ast.Expr, sets [][]int) {
	clause = flattenRows(nil, clause)
	if !slices.ContainsFunc(clause, func(node *pg.Node) bool { return node.GetGroupingSet() != nil }) {
		return c.exprs(clause), nil
	}
	g := grouping{converter: c, places: map[string]int{}}
	sets = [][]int{{}}
	for _, node := range clause {
		sets = g.product(node, sets, g.sets(node))
	}
	var kept [][]int
	for _, set := range sets {
		slices.Sort(set)
		set = slices.Compact(set)
		if !distinct || !slices.ContainsFunc(kept, func(other []int) bool { return slices.Equal(set, other) }) {
			kept = append(kept, set)
		}
	}
	return g.keys, kept
}

// flattenRows appends the nodes to list, where (a, b) means the same as a, b.
func flattenRows(list, nodes []*pg.Node) []*pg.Node {
	for _, node := range nodes {
		if row := node.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			list = flattenRows(list, row.Args)
		} else {
			list = append(list, node)
		}
	}
	return list
}

// A grouping multiplies out grouping sets. Keys that are written alike share a place.
type grouping struct {
	*converter
	keys   []ast.Expr
	places map[string]int // by fingerprint
}

// set returns the places of a key, or of a list of keys in parentheses.
func (g *grouping) set(node *pg.Node) []int {
	var set []int
	for _, key := range flattenRows(nil, []*pg.Node{node}) {
		var spelling strings.Builder
		fingerprint(&spelling, key.ProtoReflect())
		place, ok := g.places[spelling.String()]
		if !ok {
			place = len(g.keys)
			g.places[spelling.String()] = place
			g.keys = append(g.keys, g.expr(key))
		}
		set = append(set, place)
	}
	return set
}

// sets returns the sets that one item of GROUP BY stands for.
func (g *grouping) sets(node *pg.Node) [][]int {
	item := node.GetGroupingSet()
	if item == nil {
		return [][]int{g.set(node)}
	}
	sets := [][]int{{}}
	switch item.Kind {
	case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
		if !g.fits(node, len(item.Content)+1) {
			return nil
		}
		for _, element := range item.Content {
			sets = slices.Insert(sets, 0, slices.Concat(sets[0], g.set(element)))
		}
	case pg.GroupingSetKind_GROUPING_SET_CUBE:
		for _, element := range item.Content {
			sets = g.product(node, sets, [][]int{g.set(element), {}})
		}
	case pg.GroupingSetKind_GROUPING_SET_SETS:
		sets = nil
		for _, element := range item.Content {
			if sets = append(sets, g.sets(element)...); !g.fits(node, len(sets)) {
				return nil
			}
		}
	}
	return sets
}

// product joins each set on the left with each on the right. It uses up left.
func (g *grouping) product(node *pg.Node, left, right [][]int) [][]int {
	if !g.fits(node, len(left)*len(right)) {
		return nil
	}
	var sets [][]int
	for _, l := range left {
		if len(right) > 1 {
			l = slices.Clip(l)
		}
		for _, r := range right {
			sets = append(sets, append(l, r...))
		}
	}
	return sets
}

func (g *grouping) fits(node *pg.Node, sets int) bool {
	if sets > MaxGroupingSets {
		g.fail(g.locationOf(node), tooManyGroupingSets())
	}
	return g.err == nil
}

func tooManyGroupingSets() *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", MaxGroupingSets)
}

// fingerprint writes all of a node but its locations.
func fingerprint(out *strings.Builder, m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	out.WriteByte('(')
	// Only the fields that are set matter, and a Node has hundreds that are not.
	var set []protoreflect.FieldDescriptor
	m.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		if field != fields.ByName("location") {
			set = append(set, field)
		}
		return true
	})
	slices.SortFunc(set, func(a, b protoreflect.FieldDescriptor) int { return a.Index() - b.Index() })
	for _, field := range set {
		fmt.Fprintf(out, " %d:", field.Index())
		switch value := m.Get(field); {
		case field.Message() == nil:
			fmt.Fprintf(out, "%q", value.String())
		case field.IsList():
			for i := range value.List().Len() {
				fingerprint(out, value.List().Get(i).Message())
			}
		default:
			fingerprint(out, value.Message())
		}
	}
	out.WriteByte(')')
}
