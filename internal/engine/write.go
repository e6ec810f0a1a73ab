package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// write runs an INSERT, UPDATE or DELETE. rewritten names the table of the last two.
func (s *sqlSession) write(ctx context.Context, tag string, stmt ast.Statement, rewritten *ast.Name, args []*column.Vector) (*session.Result, error) {
	if s.block.readOnly {
		return nil, sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot write in a read-only transaction")
	}
	if rewritten != nil && !s.block.explicit && s.block.txn == nil {
		table, err := s.planner(nil).Find(*rewritten)
		if err != nil {
			return nil, err
		}
		if s.block.releaseTurn, err = s.takeTurn(ctx, table.ID); err != nil {
			return nil, err
		}
	}
	txn, err := s.transaction()
	if err != nil {
		return nil, err
	}
	w, err := s.planner(args).Write(stmt)
	if err != nil {
		return nil, err
	}
	// All rows are read before any is written, so the statement never sees itself.
	rows, err := s.readAll(ctx, txn, w)
	if err != nil {
		return nil, err
	}
	return done(fmt.Sprint(tag, " ", rows.Rows)), apply(txn, w, rows)
}

func (s *sqlSession) readAll(ctx context.Context, txn *flow.Transaction, w *planner.Write) (*column.Batch, error) {
	q, err := txn.Query(w.Plan, s.block.started.UnixMicro(), s.systemRows)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	all := column.NewBatch(types.Of(w.Plan.Fields()))
	for {
		b, err := q.Next(ctx)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err == nil {
			err = txn.Reserve(b)
		}
		if err != nil {
			return nil, err
		}
		all.Append(b)
	}
}

func apply(txn *flow.Transaction, w *planner.Write, rows *column.Batch) error {
	if w.Deletes {
		width := len(w.Table.Fields)
		txn.Delete(w.Table, &column.Batch{Columns: rows.Columns[:width], Rows: rows.Rows})
		rows = &column.Batch{Columns: rows.Columns[width:], Rows: rows.Rows}
	}
	if !w.Inserts {
		return nil
	}
	if err := checkNotNull(w.Table, rows); err != nil {
		return err
	}
	if w.Deletes {
		return txn.Put(w.Table, rows)
	}
	return txn.Insert(w.Table, rows)
}

func checkNotNull(table *catalog.Object, rows *column.Batch) error {
	for c, rule := range table.Rules {
		v := rows.Columns[c]
		for i := 0; rule.NotNull && v.MayHaveNulls() && i < rows.Rows; i++ {
			if v.IsNull(i) {
				return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", table.Fields[c].Name, table.Name)
			}
		}
	}
	return nil
}
