package udf

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// CastContext is how plainly a statement asks for a cast. Each context allows
// the casts of those before it.
type CastContext uint8

// The contexts.
const (
	Implicit   CastContext = iota // an argument of a function or operator
	Assignment                    // a value stored in a column
	Explicit                      // CAST or ::
)

// FindCast returns the conversion from one type to another, if PostgreSQL
// allows it in the given context. Its kernels take one argument. Casts to kinds
// such as regclass are not among them, since they need a catalog.
func FindCast(from, to types.Type, context CastContext) (newKernel func() Kernel, ok bool) {
	convert, needs := findConversion(from.Kind, to.Kind)
	if convert == nil || context < needs {
		return nil, false
	}
	if !to.Limited || from == to {
		return convert, true
	}
	if from.Kind == types.Unknown && to.Kind == types.Interval { // its fields say how to read a literal
		return convert, true
	}
	fit := perRow(fitModifiers(to.Element(), context))
	if to.Kind.IsArray() {
		fit = castElements(fit, to.Kind.Element(), to.Kind.Element())
	}
	if from.Kind == to.Kind {
		return fit, true
	}
	return chainCasts(convert, to.Kind, fit), true
}

var copyColumn = sharedKernel(func(call *Call, args []*column.Vector, out *column.Vector) {
	out.AppendRange(args[0], 0, call.Rows)
})

// wideningOrder lists the numbers so that each casts implicitly to those after it.
var wideningOrder = kindList{types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8}

// findConversion returns nil, or a cast between kinds and the context it needs.
func findConversion(from, to types.Kind) (func() Kernel, CastContext) {
	switch {
	case from == to, from.IsString() && to.IsString():
		return copyColumn, Implicit
	case to == types.Unknown, to.Element().IsReg():
		return nil, Explicit
	case from == types.Unknown:
		return perRow(castFromText), Implicit
	case from == types.NodeTree && to == types.Text, from.AsArray() == to:
		return copyColumn, Implicit
	case from == types.Model && to == types.Bytea, from == types.Bytea && to == types.Model:
		return copyColumn, Assignment
	case (from.IsTextual() || from == types.Char) && (to.IsTextual() || to == types.Char):
		return stringCast(from, to)
	case from.IsTextual():
		return perRow(castFromText), Explicit
	case to == types.Name:
		return chainCasts(perRow(func(r *kernelRow) error {
			return r.putAppended(r.args[0].FormatText(r.out.Data, r.i, r.Zone))
		}), types.Text, perRow(castFromText)), Assignment
	case to.IsTextual():
		return perRow(castToText), Assignment
	case to.IsVector() && from == to.AsArray():
		return perRow(castArrayToVector), Explicit
	case from.AsArray().IsArray() && to.IsArray():
		from = from.AsArray()
		convert, needs := findConversion(from.Element(), to.Element())
		if convert == nil {
			return nil, Explicit
		}
		return castElements(convert, from.Element(), to.Element()), needs
	case from == types.JSONB && (to == types.Bool || to == types.Numeric):
		return perRow(castJSONBScalar(to)), Explicit
	case from == types.JSONB && to.IsNumber():
		return chainCasts(perRow(castJSONBScalar(to)), types.Numeric, numberCast(types.Numeric, to)), Explicit
	case from.IsNumber() && to.IsNumber():
		if slices.Index(wideningOrder, from) < slices.Index(wideningOrder, to) {
			return numberCast(from, to), Implicit
		}
		return numberCast(from, to), Assignment
	}
	switch [2]types.Kind{from, to} {
	case [2]types.Kind{types.Int4, types.Bool}:
		return perRow(func(r *kernelRow) error { return r.putBool(r.int(0) != 0, nil) }), Explicit
	case [2]types.Kind{types.Bool, types.Int4}:
		return perRow(castBoolToInt), Explicit
	case [2]types.Kind{types.Date, types.Timestamp}:
		return timeCast(startOfDate, types.Timestamp), Implicit
	case [2]types.Kind{types.Date, types.Timestamptz}:
		return timeCast(startOfDate, types.Timestamptz), Implicit
	case [2]types.Kind{types.Timestamp, types.Timestamptz}:
		return timeCast(instantOfClock, types.Timestamptz), Implicit
	case [2]types.Kind{types.Timestamptz, types.Timestamp}:
		return timeCast(clockAtInstant, types.Timestamptz), Assignment
	case [2]types.Kind{types.Timestamp, types.Date}, [2]types.Kind{types.Timestamptz, types.Date}:
		return timeCast(dateAtInstant, from), Assignment
	case [2]types.Kind{types.Timestamp, types.Time}, [2]types.Kind{types.Timestamptz, types.Time}:
		return perRow(castTimestampToTime), Assignment
	case [2]types.Kind{types.Timestamptz, types.Timetz}:
		return perRow(castTimestampToTimetz), Assignment
	case [2]types.Kind{types.Timetz, types.Time}:
		return perRow(castTimetzToTime), Assignment
	case [2]types.Kind{types.Time, types.Timetz}:
		return perRow(func(r *kernelRow) error { return r.putInt(types.TimetzIn(r.int(0), r.Zone)) }), Implicit
	case [2]types.Kind{types.Time, types.Interval}:
		return perRow(func(r *kernelRow) error { return r.putSpan(types.Span{Micros: r.int(0)}, nil) }), Implicit
	case [2]types.Kind{types.Interval, types.Time}:
		return perRow(func(r *kernelRow) error { return r.putInt(timeOfDay(r.span(0).Micros), nil) }), Assignment
	case [2]types.Kind{types.JSON, types.JSONB}:
		return perRow(castFromText), Assignment
	case [2]types.Kind{types.JSONB, types.JSON}:
		return copyColumn, Assignment
	case [2]types.Kind{types.Char, types.Int4}:
		return perRow(castCharToInt), Explicit
	case [2]types.Kind{types.Int4, types.Char}:
		return perRow(castIntToChar), Explicit
	}
	return identifierCast(from, to)
}

func castToText(r *kernelRow) error { return r.putAppended(r.appendAsText(r.out.Data, 0)) }

func castFromText(r *kernelRow) error { return r.out.AppendText(r.bytes(0), r.Zone) }

// appendAsText appends an argument cast to text. That is its text form, except
// that a boolean is spelled out.
func (r *kernelRow) appendAsText(dst []byte, arg int) []byte {
	v := r.args[arg]
	if v.Type.Kind == types.Bool {
		return strconv.AppendBool(dst, v.Bools[r.i])
	}
	return v.FormatText(dst, r.i, r.Zone)
}

func castBoolToInt(r *kernelRow) error {
	if r.args[0].Bools[r.i] {
		return r.putInt(1, nil)
	}
	return r.putInt(0, nil)
}

func castTimestampToTime(r *kernelRow) error {
	if types.IsInfinite(r.int(0)) {
		return r.putNoValue()
	}
	return r.putInt(timeOfDay(r.int(0)+types.ZoneOffset(r.int(0), r.zoneFor(r.args[0].Type.Kind))), nil)
}

// castJSONBScalar reads a JSON boolean for kind Bool, and a JSON number, as a
// numeric, for any other.
func castJSONBScalar(to types.Kind) rowFunc {
	wanted := "numeric"
	if to == types.Bool {
		wanted = "boolean"
	}
	return func(r *kernelRow) error {
		found := "numeric"
		switch r.bytes(0)[0] {
		case '{':
			found = "object"
		case '[':
			found = "array"
		case '"':
			found = "string"
		case 'n':
			found = "null"
		case 't', 'f':
			found = "boolean"
		}
		if found != wanted {
			return sqlerr.Invalid("cannot cast jsonb %s to type %s", found, to)
		}
		return castFromText(r)
	}
}

// timeCast converts by the calendar that values of kind k follow.
func timeCast(convert zoneConversion, k types.Kind) func() Kernel {
	return perRow(func(r *kernelRow) error { return r.putInt(convert(r.int(0), r.zoneFor(k))) })
}

func numberCast(from, to types.Kind) func() Kernel {
	switch {
	case to.IsInteger():
		return castToInteger(from, to)
	case to == types.Numeric && from.IsInteger():
		return perRow(func(r *kernelRow) error { return r.putDecimal(types.DecimalFromInt(r.int(0)), nil) })
	case to == types.Numeric:
		return perRow(func(r *kernelRow) error { return r.putDecimal(types.DecimalFromFloat(r.float(0), from), nil) })
	case from == types.Numeric:
		return perRow(func(r *kernelRow) error { return r.putFloat(numericToFloat(r.decimal(0), to)) })
	case from == types.Float4:
		return copyColumn
	case from == types.Float8:
		return perRow(func(r *kernelRow) error { return r.putFloat(narrowToReal(r.float(0))) })
	case to == types.Float4:
		return perRow(func(r *kernelRow) error { return r.putFloat(float64(float32(r.int(0))), nil) })
	default:
		return wholeColumns(func(args []*column.Vector, out *column.Vector) {
			for i, x := range args[0].Ints[:len(out.Floats)] {
				out.Floats[i] = float64(x)
			}
		})
	}
}

func castToInteger(from, to types.Kind) func() Kernel {
	width := intWidthOf(to)
	switch {
	case from.IsInteger() && types.MaxInt(from) < types.MaxInt(to):
		return copyColumn
	case from.IsInteger():
		return perRow(func(r *kernelRow) error { return r.putInt(width.check(r.int(0), true)) })
	case from == types.Numeric:
		return perRow(func(r *kernelRow) error {
			d := r.decimal(0)
			if d.IsNaN() {
				return sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert NaN to %s", to)
			}
			if !d.IsFinite() {
				return sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert infinity to %s", to)
			}
			return r.putInt(width.check(d.Int64()))
		})
	default:
		return perRow(func(r *kernelRow) error {
			x := math.RoundToEven(r.float(0))
			return r.putInt(width.check(int64(x), x >= -1<<63 && x < 1<<63))
		})
	}
}

func numericToFloat(d types.Decimal, k types.Kind) (float64, error) {
	if k == types.Float8 {
		if x := d.Float64(); !isFloatInf(x) && (x != 0 || d.Sign() == 0) {
			return x, nil
		}
	}
	// Reading the text rounds a real once, not twice, and reports a value out of range.
	var buffer [32]byte
	return types.ParseFloat(d.AppendText(buffer[:0]), k)
}

// fitModifiers applies a type's precision and scale to values of its kind.
func fitModifiers(t types.Type, context CastContext) rowFunc {
	switch {
	case t.Kind == types.Numeric:
		return func(r *kernelRow) error { return r.putDecimal(r.decimal(0).Fit(t.Precision, t.Scale)) }
	case t.Kind.IsTimestamp():
		return func(r *kernelRow) error { return r.putInt(types.RoundTimestamp(r.int(0), t.Precision), nil) }
	case t.Kind == types.Time:
		return func(r *kernelRow) error { return r.putInt(types.RoundTime(r.int(0), t.Precision), nil) }
	case t.Kind == types.Timetz:
		return func(r *kernelRow) error { return r.putInt(types.RoundTimetz(r.int(0), t.Precision), nil) }
	case t.Kind == types.Interval:
		return func(r *kernelRow) error { return r.putSpan(r.span(0).Fit(t)) }
	case t.Kind == types.Bpchar:
		return func(r *kernelRow) error {
			text := r.bytes(0)
			if context == Explicit {
				text = text[:types.CharOffset(text, int64(t.Precision))]
			}
			data, err := types.AppendPadded(r.out.Data, text, t.Precision)
			if err != nil {
				return err
			}
			return r.putBuilt(data)
		}
	case context == Explicit:
		return func(r *kernelRow) error {
			text := r.bytes(0)
			return r.putBytes(text[:types.CharOffset(text, int64(t.Precision))], nil)
		}
	default:
		return func(r *kernelRow) error { return r.putBytes(types.FitVarchar(r.bytes(0), t.Precision)) }
	}
}

// chainCasts feeds the results of one cast, which have kind via, to another.
func chainCasts(newFirst func() Kernel, via types.Kind, newSecond func() Kernel) func() Kernel {
	return func() Kernel {
		first, second := newFirst(), newSecond()
		between := []*column.Vector{column.NewVector(via.Type())}
		return func(call *Call, args []*column.Vector, out *column.Vector) {
			earlier := len(call.Failures)
			between[0].Reset()
			first(call, args, between[0])
			second(call, between, out)
			slices.SortFunc(call.Failures[earlier:], func(a, b Failure) int { return cmp.Compare(a.Row, b.Row) })
		}
	}
}
