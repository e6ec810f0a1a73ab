package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The bits of WindowDef.FrameOptions. The bit for a frame's end is the one above
// the bit for its start.
const (
	frameWritten            = 0x1
	frameRows               = 0x4
	frameGroups             = 0x8
	frameUnboundedPreceding = 0x20
	frameUnboundedFollowing = 0x80
	framePreceding          = 0x800
	frameFollowing          = 0x2000
	frameExclusions         = 0x38000
)

// A namedWindow is an entry of a WINDOW clause.
type namedWindow struct {
	over     *ast.Over
	hasFrame bool
	nodes    int // what each use adds to the statement
}

// defineWindows reads the WINDOW clause of the current query.
func (c *converter) defineWindows(clause []*pg.Node) {
	if len(clause) > 0 {
		c.windows = map[string]namedWindow{}
	}
	for _, node := range clause {
		def := node.GetWindowDef()
		if _, ok := c.windows[def.Name]; ok {
			c.failf(c.pos(def.Location), sqlerr.WindowingError, "window %q is already defined", def.Name)
		}
		before := c.nodes
		over := c.window(def)
		c.windows[def.Name] = namedWindow{over: over, hasFrame: def.FrameOptions&frameWritten != 0, nodes: c.nodes - before}
	}
}

func (c *converter) useWindow(pos ast.Pos, name string) namedWindow {
	window, ok := c.windows[name]
	if !ok {
		c.failf(pos, sqlerr.UndefinedObject, "window %q does not exist", name)
		return namedWindow{over: &ast.Over{}}
	}
	c.repeat(pos, window.nodes, 1)
	return window
}

// over converts what follows OVER. An absent clause stays nil.
func (c *converter) over(def *pg.WindowDef) *ast.Over {
	switch {
	case def == nil:
		return nil
	case def.Name != "":
		return c.useWindow(c.pos(def.Location), def.Name).over
	}
	return c.window(def)
}

// window converts a definition in parentheses, which may extend a named one.
func (c *converter) window(def *pg.WindowDef) *ast.Over {
	pos, options := c.pos(def.Location), def.FrameOptions
	over := &ast.Over{
		PartitionBy: c.exprs(def.PartitionClause),
		OrderBy:     c.orderKeys(def.OrderClause),
		Rows:        options&frameRows != 0,
		Start:       ast.FrameBound{Kind: boundKind(options), Offset: c.expr(def.StartOffset)},
		End:         ast.FrameBound{Kind: boundKind(options >> 1), Offset: c.expr(def.EndOffset)},
	}
	if def.Refname != "" {
		base := c.useWindow(pos, def.Refname)
		switch {
		case len(over.PartitionBy) > 0:
			c.failf(pos, sqlerr.WindowingError, "cannot override PARTITION BY clause of window %q", def.Refname)
		case len(over.OrderBy) > 0 && len(base.over.OrderBy) > 0:
			c.failf(pos, sqlerr.WindowingError, "cannot override ORDER BY clause of window %q", def.Refname)
		case base.hasFrame:
			err := sqlerr.New(sqlerr.WindowingError, "cannot copy window %q because it has a frame clause", def.Refname)
			if def.Name == "" && len(over.OrderBy) == 0 && options&frameWritten == 0 {
				err.Hint = "Omit the parentheses in this OVER clause."
			}
			c.fail(pos, err)
		}
		over.PartitionBy = base.over.PartitionBy
		if len(over.OrderBy) == 0 {
			over.OrderBy = base.over.OrderBy
		}
	}
	switch {
	case options&frameGroups != 0:
		c.refuse(pos, "a GROUPS frame", "Number the groups with dense_rank() in a subquery, and use a RANGE frame over that number.")
	case options&frameExclusions != 0:
		c.refuse(pos, "EXCLUDE in a frame", "Use one frame for the rows before the current one, and another for those after it.")
	default:
		c.checkRangeOffsets(pos, over)
	}
	return over
}

func (p *parser) checkRangeOffsets(pos ast.Pos, over *ast.Over) {
	if !over.Rows && (over.Start.Offset != nil || over.End.Offset != nil) && len(over.OrderBy) != 1 {
		p.failf(pos, sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
}

func boundKind(options int32) ast.BoundKind {
	switch {
	case options&frameUnboundedPreceding != 0:
		return ast.UnboundedPreceding
	case options&frameUnboundedFollowing != 0:
		return ast.UnboundedFollowing
	case options&framePreceding != 0:
		return ast.Preceding
	case options&frameFollowing != 0:
		return ast.Following
	}
	return ast.CurrentRow
}
