package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var errNullStartPosition = sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")

func init() {
	for _, k := range arrayElementKinds {
		if !k.Comparable() {
			continue
		}
		array := k.Array()
		builtin("array_position", kindList{array, k}, types.Int4, overElements(k, arrayPosition))
		builtin("array_position", kindList{array, k, types.Int4}, types.Int4, overElements(k, arrayPosition))
		builtin("array_positions", kindList{array, k}, types.Int4.Array(), overElements(k, arrayPositions))
		builtin("array_remove", kindList{array, k}, array, overElements(k, arrayReplace))
		builtin("array_replace", kindList{array, k, k}, array, overElements(k, arrayReplace))
		builtin("<@", kindList{array, array}, types.Bool, elementsFoundIn(k, true))
		builtin("@>", kindList{array, array}, types.Bool, swapOperands(elementsFoundIn(k, true)))
		builtin("&&", kindList{array, array}, types.Bool, elementsFoundIn(k, false))
	}
}

// decodedArray is the elements of an array, ready to be searched.
type decodedArray struct {
	*column.Vector
	searches int
	// index holds the elements' keys once enough searches have made it pay.
	index map[string]struct{}
	key   []byte
}

// arrayArg decodes an argument whose elements have kind k, each time that it changes.
func arrayArg(k types.Kind) preparedArg[*decodedArray] {
	a := &decodedArray{Vector: column.NewVector(k.Type())}
	return preparedArg[*decodedArray]{prepare: func(array []byte) (*decodedArray, error) {
		a.Reset()
		a.searches, a.index = 0, nil
		column.AppendElements(a.Vector, array)
		return a, nil
	}}
}

// matches reports whether an element is not distinct from a row of v.
func (a *decodedArray) matches(element int, v *column.Vector, row int) bool {
	if a.IsNull(element) || v.IsNull(row) {
		return a.IsNull(element) == v.IsNull(row)
	}
	return column.Compare(a.Vector, element, v, row) == 0
}

// contains reports whether any element equals a row of v. None equals NULL.
func (a *decodedArray) contains(v *column.Vector, row int) bool {
	const few = 16
	if v.IsNull(row) {
		return false
	}
	if a.index == nil {
		if a.searches++; a.Len() <= few || a.searches <= few {
			return a.find(0, v, row) >= 0
		}
		a.index = make(map[string]struct{}, a.Len())
		for i := range a.Len() {
			a.index[string(a.keyOf(a.Vector, i))] = struct{}{}
		}
	}
	_, found := a.index[string(a.keyOf(v, row))]
	return found
}

func (a *decodedArray) keyOf(v *column.Vector, row int) []byte {
	a.key = column.EncodeKey(a.key[:0], []*column.Vector{v}, row)
	return a.key
}

// find returns the first element from the given one on that matches a row of v, or -1.
func (a *decodedArray) find(from int, v *column.Vector, row int) int {
	for i, n := from, a.Len(); i < n; i++ {
		if a.matches(i, v, row) {
			return i
		}
	}
	return -1
}

// overElements makes kernels that give NULL where the first argument, an array,
// is NULL, and otherwise pass its elements to f.
func overElements(k types.Kind, f func(r *kernelRow, elements *decodedArray) error) func() Kernel {
	return perRowWithNulls(func() rowFunc {
		array := arrayArg(k)
		return func(r *kernelRow) error {
			if r.argIsNull(0) {
				return r.putNoValue()
			}
			elements, _ := array.get(r, 0)
			return f(r, elements)
		}
	})
}

func arrayPosition(r *kernelRow, elements *decodedArray) error {
	if elements.Len() == 0 || r.argIsNull(1) && !elements.MayHaveNulls() {
		return r.putNoValue()
	}
	from := 0
	if len(r.args) > 2 {
		if r.argIsNull(2) {
			return errNullStartPosition
		}
		from = int(max(r.int(2), 1) - 1)
	}
	if i := elements.find(from, r.args[1], r.i); i >= 0 {
		return r.putInt(int64(i)+1, nil)
	}
	return r.putNoValue()
}

func arrayPositions(r *kernelRow, elements *decodedArray) error {
	for i := range elements.Len() {
		if elements.matches(i, r.args[1], r.i) {
			r.out.Data = column.EncodeInt(r.out.Data, int64(i)+1)
		}
	}
	return r.endArray()
}

// arrayReplace removes the elements that match if there is nothing to put in their place.
func arrayReplace(r *kernelRow, elements *decodedArray) error {
	for i := range elements.Len() {
		if !elements.matches(i, r.args[1], r.i) {
			r.out.AppendElement(elements.Vector, i)
		} else if len(r.args) > 2 {
			r.out.AppendElement(r.args[2], r.i)
		}
		if err := checkRoom(r.out, 0); err != nil {
			return err
		}
	}
	return r.endArray()
}

// elementsFoundIn tells whether all, or any, of the first array's elements are in the second.
func elementsFoundIn(k types.Kind, all bool) func() Kernel {
	return perRowWithState(func() rowFunc {
		first, second := arrayArg(k), arrayArg(k)
		return func(r *kernelRow) error {
			sought, _ := first.get(r, 0)
			within, _ := second.get(r, 1)
			for i := range sought.Len() {
				if within.contains(sought.Vector, i) != all {
					return r.putBool(!all, nil)
				}
			}
			return r.putBool(all, nil)
		}
	})
}
