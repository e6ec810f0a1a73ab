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
	for _, node := range clause {
		def := node.GetWindowDef()
		c.defineWindow(c.pos(def.Location), def.Name, def.FrameOptions&frameWritten != 0, func() *ast.Over { return c.window(def) })
	}
}

func (p *parser) defineWindow(pos ast.Pos, name string, hasFrame bool, convert func() *ast.Over) {
	if _, ok := p.windows[name]; ok {
		p.failf(pos, sqlerr.WindowingError, "window %q is already defined", name)
	}
	if p.windows == nil {
		p.windows = map[string]namedWindow{}
	}
	before := p.nodes
	over := convert()
	p.windows[name] = namedWindow{over: over, hasFrame: hasFrame, nodes: p.nodes - before}
}

func (p *parser) useWindow(pos ast.Pos, name string) namedWindow {
	window, ok := p.windows[name]
	if !ok {
		p.failf(pos, sqlerr.UndefinedObject, "window %q does not exist", name)
		return namedWindow{over: &ast.Over{}}
	}
	p.repeat(pos, window.nodes, 1)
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
		hint := ""
		if def.Name == "" && len(over.OrderBy) == 0 && options&frameWritten == 0 {
			hint = "Omit the parentheses in this OVER clause."
		}
		c.extendWindow(pos, over, def.Refname, hint)
	}
	switch {
	case options&frameGroups != 0:
		c.refuseGroupsFrame(pos)
	case options&frameExclusions != 0:
		c.refuse(pos, "EXCLUDE in a frame", "Use one frame for the rows before the current one, and another for those after it.")
	default:
		c.checkRangeOffsets(pos, over)
	}
	return over
}

// extendWindow fills in what a window takes from the named one. The hint is given
// if that one has a frame, which cannot be inherited.
func (p *parser) extendWindow(pos ast.Pos, over *ast.Over, name, hint string) {
	base := p.useWindow(pos, name)
	switch {
	case len(over.PartitionBy) > 0:
		p.failf(pos, sqlerr.WindowingError, "cannot override PARTITION BY clause of window %q", name)
	case len(over.OrderBy) > 0 && len(base.over.OrderBy) > 0:
		p.failf(pos, sqlerr.WindowingError, "cannot override ORDER BY clause of window %q", name)
	case base.hasFrame:
		p.fail(pos, sqlerr.New(sqlerr.WindowingError, "cannot copy window %q because it has a frame clause", name).WithHint("%s", hint))
	}
	over.PartitionBy = base.over.PartitionBy
	if len(over.OrderBy) == 0 {
		over.OrderBy = base.over.OrderBy
	}
}

func (p *parser) refuseGroupsFrame(pos ast.Pos) {
	p.refuse(pos, "a GROUPS frame", "Number the groups with dense_rank() in a subquery, and use a RANGE frame over that number.")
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
