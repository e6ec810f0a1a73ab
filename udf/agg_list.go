package udf

import (
	"cmp"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errNullMemberName = sqlerr.Invalid("field name must not be null")
	errMemberNameType = sqlerr.Invalid("key value must be scalar, not array, composite, or json")
)

// listFormat says how rows are written one after another to make a value.
type listFormat struct {
	open, close string
	// item appends to dst the text of the only row of args, and separator what
	// comes before it unless it is the first. separator may be nil.
	item      func(dst []byte, args []*column.Vector) ([]byte, error)
	separator func(dst []byte, args []*column.Vector) []byte
	// skipsNulls leaves out the rows whose first argument is NULL.
	skipsNulls bool
	// jsonb normalizes the text, in which only the last of equal items matters
	// if it is an object.
	jsonb, object bool
}

func init() {
	for _, kind := range []types.Kind{types.Text, types.Bytea} {
		registerList("string_agg", []types.Kind{kind, kind}, kind, func(Setup) (listFormat, error) { return stringFormat(), nil })
	}
	for _, kind := range types.Elements() {
		registerList("array_agg", []types.Kind{kind}, kind.Array(), func(Setup) (listFormat, error) { return arrayFormat(), nil })
	}
	for _, kind := range []types.Kind{types.JSON, types.JSONB} {
		registerList(kind.Name()+"_agg", []types.Kind{types.Unknown}, kind, func(setup Setup) (listFormat, error) {
			return jsonArrayFormat(kind, cmp.Or(setup.Zone, time.UTC)), nil
		})
		registerList(kind.Name()+"_object_agg", []types.Kind{types.Unknown, types.Unknown}, kind, func(setup Setup) (listFormat, error) {
			if name := setup.Args[0].Kind; name.IsArray() || name == types.Record || name == types.JSON || name == types.JSONB {
				return listFormat{}, errMemberNameType
			}
			return jsonObjectFormat(kind, cmp.Or(setup.Zone, time.UTC)), nil
		})
	}
}

func registerList(name string, args []types.Kind, result types.Kind, format func(Setup) (listFormat, error)) {
	RegisterAggregate(Aggregate{Name: name, Args: args, Result: result, Ordered: true, KeepsValues: true, New: func(setup Setup) (Accumulator, error) {
		f, err := format(setup)
		if err != nil {
			return nil, err
		}
		order := newRowOrdering(setup.Args, setup.Order)
		return &rowList{multisets: newMultisets[[]byte](order, setup.Retracts), order: order, format: f, row: newCellBuffer(setup.Args[:len(args)])}, nil
	}})
}

func stringFormat() listFormat {
	return listFormat{
		skipsNulls: true,
		item:       func(dst []byte, args []*column.Vector) ([]byte, error) { return append(dst, args[0].Bytes(0)...), nil },
		separator:  func(dst []byte, args []*column.Vector) []byte { return append(dst, args[1].Bytes(0)...) },
	}
}

func arrayFormat() listFormat {
	return listFormat{item: func(dst []byte, args []*column.Vector) ([]byte, error) {
		array := column.Vector{Data: dst}
		array.AppendElement(args[0], 0)
		return array.Data, nil
	}}
}

func jsonArrayFormat(kind types.Kind, zone *time.Location) listFormat {
	return listFormat{
		open: "[", close: "]", jsonb: kind == types.JSONB,
		item: func(dst []byte, args []*column.Vector) ([]byte, error) { return appendJSON(dst, args[0], 0, zone), nil },
		separator: func(dst []byte, args []*column.Vector) []byte {
			if k := args[0].Type.Kind; (k.AsArray().IsArray() || k == types.Record) && !args[0].IsNull(0) {
				return append(dst, ", \n "...)
			}
			return append(dst, ", "...)
		},
	}
}

func jsonObjectFormat(kind types.Kind, zone *time.Location) listFormat {
	var name []byte
	return listFormat{
		open: "{ ", close: " }", jsonb: kind == types.JSONB, object: true,
		item: func(dst []byte, args []*column.Vector) ([]byte, error) {
			if args[0].IsNull(0) {
				return dst, errNullMemberName
			}
			if name = appendJSON(name[:0], args[0], 0, zone); name[0] == '"' {
				dst = append(dst, name...)
			} else {
				dst = types.AppendJSONString(dst, name)
			}
			return appendJSON(append(dst, " : "...), args[1], 0, zone), nil
		},
		separator: func(dst []byte, _ []*column.Vector) []byte { return append(dst, ", "...) },
	}
}

// rowList is an aggregate that writes out all its rows in order.
type rowList struct {
	multisets[[]byte]
	order  *rowOrdering
	format listFormat

	// Scratch space.
	text []byte
	row  cellBuffer
}

func (a *rowList) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if !a.format.skipsNulls || !args[0].IsNull(row) {
			a.text = a.order.appendKey(a.text[:0], args, row)
			a.add(slot, a.text, rowWeight(weights, row))
		}
	}
}

func (a *rowList) Result(out *column.Vector, slot int32) error {
	root, start := a.slots[slot].held, len(out.Data)
	if root == 0 {
		out.AppendNull()
		return nil
	}
	if err := a.write(out, root); err != nil {
		out.Data = out.Data[:start]
		return err
	}
	out.EndBytes()
	return nil
}

// write appends the rows of a tree to the value under construction.
func (a *rowList) write(out *column.Vector, root int32) error {
	f, start, first := &a.format, len(out.Data), true
	out.Data = append(out.Data, f.open...)
	for key, count := range a.forest.all(root) {
		a.row.reset()
		a.order.decode(a.row, key)
		if a.text = a.text[:0]; f.separator != nil {
			a.text = f.separator(a.text, a.row)
		}
		itemAt := len(a.text)
		var err error
		if a.text, err = f.item(a.text, a.row); err != nil {
			return err
		}
		if f.jsonb && f.object {
			count = 1
		}
		if first {
			out.Data, count, first = append(out.Data, a.text[itemAt:]...), count-1, false
		}
		if err := appendCopies(out, a.text, count); err != nil {
			return err
		}
	}
	if out.Data = append(out.Data, f.close...); f.jsonb {
		normal, err := types.NormalizeJSONB(nil, out.Data[start:])
		if err != nil {
			return err
		}
		out.Data = append(out.Data[:start], normal...)
	}
	return checkRoom(out, 0)
}

// appendCopies appends text count times, unless that would not fit.
func appendCopies(out *column.Vector, text []byte, count int64) error {
	if len(text) == 0 {
		return nil
	}
	count = min(count, maxBuiltValue+1)
	if err := checkRoom(out, count*int64(len(text))); err != nil {
		return err
	}
	for range count {
		out.Data = append(out.Data, text...)
	}
	return nil
}
