package exec

import (
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/column"
)

// The expressions here compute an operand only for the rows that still need it,
// so that `b <> 0 AND a/b > 1` never divides by zero.

// undecided is the part of a selection that has no result yet.
type undecided struct {
	// rows are numbered as in the batch, and places as in the result.
	rows, places []int32
}

func (u *undecided) start(in selection) {
	u.rows, u.places = scratch.Emptied(u.rows), scratch.Emptied(u.places)
	for i := range in.len() {
		u.rows, u.places = append(u.rows, in.row(i)), append(u.places, int32(i))
	}
}

// decide asks about each row in turn, and drops those that are decided.
func (u *undecided) decide(decided func(i int, place int32) bool) {
	kept := 0
	for i, place := range u.places {
		if !decided(i, place) {
			u.rows[kept], u.places[kept] = u.rows[i], place
			kept++
		}
	}
	u.rows, u.places = u.rows[:kept], u.places[:kept]
}

// connective is AND, which one false operand decides, or OR, which a true one does.
type connective struct {
	decisive bool
	args     []evaluator
	open     undecided
	sawNull  []bool
	out      *column.Vector
}

func (c *connective) eval(in selection) *column.Vector {
	c.out.Reset()
	c.out.Resize(in.len())
	c.sawNull = append(c.sawNull[:0], make([]bool, in.len())...)
	c.open.start(in)
	for _, arg := range c.args {
		if len(c.open.rows) == 0 {
			break
		}
		v := arg.eval(in.narrow(c.open.rows))
		c.open.decide(func(i int, place int32) bool {
			if v.IsNull(i) {
				c.sawNull[place] = true
				return false
			}
			c.out.Bools[place] = v.Bools[i]
			return v.Bools[i] == c.decisive
		})
	}
	for _, place := range c.open.places {
		if c.sawNull[place] {
			c.out.SetNull(int(place))
		}
	}
	return c.out
}

// choice is CASE or COALESCE: each row takes its value from one branch.
type choice struct {
	branches []branch
	open     undecided
	taken    []int32
	picks    []pick
	out      *column.Vector
}

// branch gives the rows that meet its condition. Without one it gives the rows
// for which its value is not NULL.
type branch struct {
	condition, value evaluator
	values           *column.Vector
}

// pick is a row of a branch's values. Branches count from 1; 0 means NULL.
type pick struct{ branch, row int32 }

func newCase(args []evaluator, out *column.Vector) *choice {
	c := &choice{out: out}
	for ; len(args) > 1; args = args[2:] {
		c.branches = append(c.branches, branch{condition: args[0], value: args[1]})
	}
	c.branches = append(c.branches, branch{value: args[0]})
	return c
}

func newCoalesce(args []evaluator, out *column.Vector) *choice {
	c := &choice{out: out}
	for _, arg := range args {
		c.branches = append(c.branches, branch{value: arg})
	}
	return c
}

func (c *choice) eval(in selection) *column.Vector {
	c.picks = append(c.picks[:0], make([]pick, in.len())...)
	c.open.start(in)
	for i := 0; i < len(c.branches) && len(c.open.rows) > 0; i++ {
		c.take(in, int32(i)+1, &c.branches[i])
	}
	c.out.Reset()
	for _, p := range c.picks {
		if p.branch == 0 {
			c.out.AppendNull()
		} else {
			c.out.AppendRow(c.branches[p.branch-1].values, int(p.row))
		}
	}
	return c.out
}

func (c *choice) take(in selection, number int32, b *branch) {
	if b.condition == nil {
		b.values = b.value.eval(in.narrow(c.open.rows))
		c.open.decide(func(i int, place int32) bool {
			c.picks[place] = pick{number, int32(i)}
			return !b.values.IsNull(i)
		})
		return
	}
	met := b.condition.eval(in.narrow(c.open.rows))
	c.taken = scratch.Emptied(c.taken)
	c.open.decide(func(i int, place int32) bool {
		if !isTrue(met, i) {
			return false
		}
		c.picks[place] = pick{number, int32(len(c.taken))}
		c.taken = append(c.taken, in.row(int(place)))
		return true
	})
	if len(c.taken) > 0 {
		b.values = b.value.eval(in.narrow(c.taken))
	}
}

func isTrue(v *column.Vector, i int) bool { return v.Bools[i] && !v.IsNull(i) }
