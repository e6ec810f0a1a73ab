// Package options reads the name = value settings of a WITH clause or of a
// learner, so that every feature reports a bad or unknown one in the same way.
//
// It is offered as far as the registration APIs of ml and connectors use it.
package options

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Reader hands out option values and remembers which names were asked for.
// A getter that meets a bad value returns its default; Err then reports it.
type Reader struct {
	values map[string]string
	known  map[string]bool
	err    error
}

// NewReader reads the given options, whose names are in lower case.
func NewReader(values map[string]string) *Reader {
	return &Reader{values: values, known: map[string]bool{}}
}

// Continue makes r go on from another reader: it has that one's options too, and remembers what
// that one has been asked.
func (r *Reader) Continue(earlier *Reader) {
	maps.Copy(r.values, earlier.values)
	maps.Copy(r.known, earlier.known)
	r.err = earlier.err
}

// Lookup returns an option and whether it was given.
func (r *Reader) Lookup(name string) (string, bool) {
	r.known[name] = true
	value, ok := r.values[name]
	return value, ok
}

// String returns an option, or def if it is absent.
func (r *Reader) String(name, def string) string {
	if value, ok := r.Lookup(name); ok {
		return value
	}
	return def
}

// Required returns an option that must be given and not be empty.
func (r *Reader) Required(name string) string {
	value, _ := r.Lookup(name)
	if value == "" {
		r.fail(sqlerr.Invalid("option %q is required", name))
	}
	return value
}

// Choice returns an option that must be one of the choices, in any case.
func (r *Reader) Choice(name, def string, choices ...string) string {
	return Parse(r, name, def, "one of: "+strings.Join(choices, ", "), func(s string) (string, bool) {
		s = strings.ToLower(s)
		return s, slices.Contains(choices, s)
	})
}

// Bool returns an option that must be true or false.
func (r *Reader) Bool(name string, def bool) bool {
	return Parse(r, name, def, "true or false", func(s string) (bool, bool) {
		s = strings.ToLower(s)
		yes := s == "true" || s == "on" || s == "1"
		return yes, yes || s == "false" || s == "off" || s == "0"
	})
}

// Int returns an option that must be a whole number from lo to hi.
func (r *Reader) Int(name string, def, lo, hi int64) int64 {
	want := "a whole number from " + strconv.FormatInt(lo, 10)
	if hi < math.MaxInt64 {
		want += " to " + strconv.FormatInt(hi, 10)
	}
	return Parse(r, name, def, want, func(s string) (int64, bool) {
		n, err := strconv.ParseInt(s, 10, 64)
		return n, err == nil && lo <= n && n <= hi
	})
}

// Float returns an option that must be a number from lo to hi.
func (r *Reader) Float(name string, def, lo, hi float64) float64 {
	want := "a number from " + strconv.FormatFloat(lo, 'g', -1, 64) + " to " + strconv.FormatFloat(hi, 'g', -1, 64)
	return Parse(r, name, def, want, func(s string) (float64, bool) {
		x, err := strconv.ParseFloat(s, 64)
		return x, err == nil && lo <= x && x <= hi
	})
}

// Parse returns an option of any type. want describes the values that parse accepts.
func Parse[T any](r *Reader, name string, def T, want string, parse func(string) (T, bool)) T {
	text, given := r.Lookup(name)
	if !given {
		return def
	}
	value, ok := parse(text)
	if !ok {
		r.fail(sqlerr.Invalid("invalid value %q for option %q: it must be %s", text, name, want))
		return def
	}
	return value
}

// Refuse reports that an option, given or not, will not do, and why.
func (r *Reader) Refuse(name, reason string) {
	r.fail(sqlerr.Invalid("invalid option %q: %s", name, reason))
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Err reports an option that nobody asked for, listing the valid ones, or else
// the first bad value. The unknown name comes first because a misspelt option
// also looks like a missing one.
func (r *Reader) Err() error {
	for _, name := range slices.Sorted(maps.Keys(r.values)) {
		if r.known[name] {
			continue
		}
		err := sqlerr.Invalid("unknown option %q", name)
		if len(r.known) == 0 {
			return err.WithHint("There are no options here.")
		}
		return err.WithHint("Valid options are: %s.", strings.Join(r.Known(), ", "))
	}
	return r.err
}

// Known returns the names that have been asked for, in order.
func (r *Reader) Known() []string { return slices.Sorted(maps.Keys(r.known)) }
