package column

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func TestArraysOrderAndKeys(t *testing.T) {
	// The groups ascend, and the arrays of a group are equal.
	for k, groups := range map[types.Kind][][]string{
		types.Int8:     {{"{}"}, {"{-300}"}, {"{-1,9}"}, {"{1}"}, {"{1,0}"}, {"{1,NULL}"}, {"{256}"}, {"{NULL}"}},
		types.Bytea:    {{`{""}`}, {`{"",a}`}, {`{\\x00}`}, {`{\\x0000}`}, {`{\\x01}`}, {"{NULL}"}},
		types.Float8:   {{"{}"}, {"{-1}"}, {"{0}", "{-0}"}, {"{0,NULL}", "{-0,NULL}"}, {"{inf}"}, {"{NaN}"}, {"{NULL}"}},
		types.Numeric:  {{"{1,2}", "{1.0,2.00}"}, {"{1.5}"}, {"{10}"}, {"{NULL,1}"}, {"{NULL,2}"}},
		types.Interval: {{"{23 hours}"}, {"{1 day}", "{24 hours}"}},
		types.JSONB:    {{`{"\"a\""}`}, {"{2}", "{2.0}"}, {"{10}"}, {"{[1]}", "{[1.00]}"}},
	} {
		v := NewVector(k.Array().Type())
		var ranks []int
		for rank, group := range groups {
			for _, text := range group {
				if err := v.AppendText([]byte(text), nil); err != nil {
					t.Fatal(err)
				}
				ranks = append(ranks, rank)
			}
		}
		for i := range ranks {
			for j := range ranks {
				want := cmp.Compare(ranks[i], ranks[j])
				sameKey := bytes.Equal(EncodeKey(nil, []*Vector{v}, i), EncodeKey(nil, []*Vector{v}, j))
				if got := Compare(v, i, v, j); got != want || sameKey != (want == 0) {
					t.Errorf("%s and %s: order %d, want %d; same key: %v", v.FormatText(nil, i, nil), v.FormatText(nil, j, nil), got, want, sameKey)
				}
			}
		}
	}
}

func TestArrayTextPastTheLimit(t *testing.T) {
	text := "{" + strings.Repeat("x", maxParsedArray) + "}"
	if err := NewVector(types.Text.Array().Type()).AppendText([]byte(text), nil); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}

// FuzzArrayText checks that an array which is accepted reads back as itself.
func FuzzArrayText(f *testing.F) {
	for _, c := range textForms {
		f.Add(c.in)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v := NewVector(types.Text.Array().Type())
		if v.AppendText([]byte(text), nil) != nil {
			if v.Len() != 0 || len(v.Data) != 0 {
				t.Fatalf("%q is refused, and leaves %q", text, v.Data)
			}
			return
		}
		written := v.FormatText(nil, 0, nil)
		if err := v.AppendText(written, nil); err != nil || !bytes.Equal(v.Bytes(0), v.Bytes(1)) {
			t.Fatalf("%q is written as %q, which does not read back: %v", text, written, err)
		}
	})
}
