package planner

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// The most rows and columns of each relation that twin_report compares.
const maxComparedRows, maxComparedColumns = 100_000, 64

// twinReportArguments turns the two names in twin_report('original', 'twin') into what the
// function takes: queries for the rows of each, and the columns that they have in common.
func (b *binder) twinReportArguments(e *ast.Call) []ast.Expr {
	var relations []*ast.TableRef
	for _, arg := range e.Args {
		if name, ok := arg.(*ast.Literal); ok && name.Kind == ast.StringLiteral {
			relations = append(relations, &ast.TableRef{Name: b.quotedName(name.Pos, name.Text)})
		}
	}
	if len(e.Args) != 2 || len(relations) != 2 {
		refuse(e, sqlerr.New(sqlerr.UndefinedFunction, "%s needs the names of two relations", e.Name).WithHint("Write %s('original', 'twin').", e.Name))
	}
	if b.continuous {
		unsupported(e, e.Name+" in a continuous query", "Read it with a plain SELECT.")
	}
	features := b.commonFeatures(e, relations[0], relations[1])
	described, err := json.Marshal(features)
	check(e, err)
	return []ast.Expr{
		sampledRows(e.Pos, relations[0], features), sampledRows(e.Pos, relations[1], features),
		&ast.Literal{Pos: e.Pos, Kind: ast.StringLiteral, Text: string(described)},
	}
}

// commonFeatures returns the columns that are numbers or booleans in both relations, or text in both.
func (b *binder) commonFeatures(e *ast.Call, original, twin *ast.TableRef) []ml.Feature {
	featuresOf := func(relation *ast.TableRef) (features []ml.Feature) {
		all := b.query(selectFrom(relation, &ast.Star{Pos: e.Pos}))
		for i, value := range all.exprs {
			if kind := value.Type.Kind; kind.IsString() || kind.IsNumber() || kind == types.Bool {
				features = append(features, ml.Feature{Name: all.names[i], Categorical: kind.IsString(), Type: kind.Type()})
			}
		}
		return features
	}
	others := featuresOf(twin)
	features := slices.DeleteFunc(featuresOf(original), func(f ml.Feature) bool {
		return !slices.ContainsFunc(others, func(other ml.Feature) bool { return other.Name == f.Name && other.Categorical == f.Categorical })
	})
	if len(features) == 0 || len(features) > maxComparedColumns {
		refuse(e, sqlerr.Invalid("%s and %s have %d columns in common", original.Name, twin.Name, len(features)).
			WithHint("%s compares from 1 to %d columns of the same name that hold numbers, booleans or text. Choose them in a view.", udf.TwinReport, maxComparedColumns))
	}
	return features
}

// sampledRows spells ARRAY(SELECT ROW(features) FROM relation TABLESAMPLE RESERVOIR (most) REPEATABLE (0)).
func sampledRows(at ast.Pos, relation *ast.TableRef, features []ml.Feature) ast.Expr {
	row := &ast.Row{Pos: at}
	for _, f := range features {
		row.Fields = append(row.Fields, &ast.ColumnRef{Pos: at, Name: f.Name})
	}
	number := func(n int) ast.Expr { return &ast.Literal{Pos: at, Kind: ast.NumberLiteral, Text: strconv.Itoa(n)} }
	sampled := &ast.TableRef{Name: relation.Name, Sample: &ast.Sample{Pos: at, Method: "reservoir", Args: []ast.Expr{number(maxComparedRows)}, Seed: number(0)}}
	return &ast.SubqueryExpr{Pos: at, Kind: ast.ArraySubquery, Query: selectFrom(sampled, row)}
}

func selectFrom(relation *ast.TableRef, target ast.Expr) *ast.Query {
	return &ast.Query{Body: &ast.Select{Targets: []ast.Target{{Expr: target}}, From: []ast.TableExpr{relation}}}
}
