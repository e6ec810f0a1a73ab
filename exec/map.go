package exec

import (
	"errors"
	"slices"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/internal/simd"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// mapper filters rows and computes columns. Filters only narrow a selection, so
// a column is copied once, if at all, and only for the rows that pass.
type mapper struct {
	*site
	fields           []types.Field
	filters, columns []evaluator
	// most, unless it is 0, is how many rows may be computed at once. A constant is
	// spelled out for each row, and some are large.
	most int

	failed []udf.Failure
	// passed has the rows of the selection, and spare is room for the next.
	passed, spare []int32
	weights       []int64
	view          column.Batch
}

func newMap(s *site, spec *plan.Map, input []types.Field) (*mapper, error) {
	filters, err := s.flow.scope.compileAll(spec.Filters)
	if err != nil {
		return nil, err
	}
	columns, err := s.flow.scope.compileAll(spec.Columns)
	m, constants := &mapper{site: s, fields: input, filters: filters, columns: columns}, 0
	for _, e := range slices.Concat(spec.Filters, spec.Columns) {
		e.Contains(func(part *plan.Expr) bool {
			constants += len(part.Value)
			return false
		})
	}
	if most := s.rowsOf(int64(constants)); most < s.flow.config.BatchRows {
		m.most = most
	}
	return m, err
}

func (m *mapper) push(_ int, b *column.Batch) error { return m.apply(b, nil) }

// sift returns those of the given rows, or of all if rows is nil, that pass the
// filters, and whether any did. Rows that fail do not pass.
func (m *mapper) sift(b *column.Batch, rows []int32) (in selection, some bool) {
	m.failed = m.failed[:0]
	in = selection{batch: b, rows: rows, failures: &m.failed}
	for _, filter := range m.filters {
		if !m.admit(&in, filter.eval(in)) {
			return in, false
		}
	}
	if len(m.failed) > 0 { // as under NOT ... IS NULL, which makes something of a failure's NULL
		m.sortFailures()
		some = m.narrow(&in, func(i int) bool { return !m.hasFailed(in.row(i)) })
		return in, some
	}
	return in, true
}

// apply is push for some rows of a batch, or for all if rows is nil.
func (m *mapper) apply(b *column.Batch, rows []int32) error {
	if all := (selection{batch: b, rows: rows}); m.most > 0 && all.len() > m.most {
		return m.applyInParts(all)
	}
	in, some := m.sift(b, rows)
	if !some {
		return m.reportFailures(b)
	}
	m.project(in)
	if len(m.failed) > 0 {
		if err := m.reportFailures(b); err != nil {
			return err
		}
		if !m.narrow(&in, func(i int) bool { return !m.hasFailed(in.row(i)) }) {
			return nil
		}
		m.project(in)
	}
	return m.emit(&m.view)
}

func (m *mapper) applyInParts(all selection) error {
	part := make([]int32, 0, m.most)
	for i := range all.len() {
		if part = append(part, all.row(i)); len(part) == m.most || i == all.len()-1 {
			if err := errors.Join(m.flow.ctx.Err(), m.apply(all.batch, part)); err != nil {
				return err
			}
			part = part[:0]
		}
	}
	return nil
}

// admit keeps the selected rows at which v is true, and reports whether there are any.
func (m *mapper) admit(in *selection, v *column.Vector) bool {
	if v.MayHaveNulls() {
		return m.narrow(in, func(i int) bool { return isTrue(v, i) })
	}
	m.spare = simd.Select(m.spare, v.Bools)
	if len(m.spare) == in.len() {
		return true
	}
	if in.rows != nil {
		for i, place := range m.spare {
			m.spare[i] = in.rows[place]
		}
	}
	m.passed, m.spare = m.spare, m.passed
	in.rows = m.passed
	return len(m.passed) > 0
}

// narrow keeps the selected rows that pass, and reports whether any did.
func (m *mapper) narrow(in *selection, pass func(i int) bool) bool {
	// Writing never overtakes reading, so in.rows may be m.passed itself.
	m.passed = scratch.Emptied(m.passed)
	for i := range in.len() {
		if pass(i) {
			m.passed = append(m.passed, in.row(i))
		}
	}
	*in = in.narrow(m.passed)
	return len(m.passed) > 0
}

func (m *mapper) project(in selection) {
	m.view = column.Batch{Columns: m.view.Columns[:0], Rows: in.len(), Weights: in.batch.Weights}
	for _, c := range m.columns {
		m.view.Columns = append(m.view.Columns, c.eval(in))
	}
	if in.rows != nil && len(in.batch.Weights) > 0 {
		m.weights = scratch.Emptied(m.weights)
		for _, row := range in.rows {
			m.weights = append(m.weights, in.batch.Weights[row])
		}
		m.view.Weights = m.weights
	}
}

// sortFailures keeps the first failure of each row, in order of rows.
func (m *mapper) sortFailures() {
	slices.SortStableFunc(m.failed, func(x, y udf.Failure) int { return x.Row - y.Row })
	m.failed = slices.CompactFunc(m.failed, func(x, y udf.Failure) bool { return x.Row == y.Row })
}

func (m *mapper) reportFailures(b *column.Batch) error {
	m.sortFailures()
	for _, f := range m.failed {
		if err := m.fail(m.fields, b, f.Row, f.Err); err != nil {
			return err
		}
	}
	return nil
}

func (m *mapper) hasFailed(row int32) bool {
	_, found := slices.BinarySearchFunc(m.failed, int(row), compareFailure)
	return found
}

func (*mapper) finish() error { return nil }
