package format

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// class groups the types that decoders treat alike.
type class uint8

const (
	otherClass class = iota
	textClass        // without a limit on length
	intClass
	floatClass
	timeClass // dates and timestamps
)

// field converts the values of one declared column.
type field struct {
	types.Field
	class  class
	lo, hi int64 // the range of an integer type
	zone   *time.Location
	// epochUnit is DecodeOptions.EpochUnit.
	epochUnit string
	dateOrder DateOrder
	// unread takes the place of a nil vector, so that the values of a column
	// that no query reads pass the very same checks.
	unread *column.Vector
	// element converts the elements of an array, and gathers them in its unread.
	element *field

	// Neighbouring records often carry the same time.
	lastText []byte
	lastTime int64
	// spaced and respelled hold a date on its way to ISO 8601.
	spaced, respelled []byte
}

func newFields(declared []types.Field, zone *time.Location, o DecodeOptions) []field {
	if zone == nil {
		zone = time.UTC
	}
	fields := make([]field, len(declared))
	for i, d := range declared {
		f := field{Field: d, zone: zone, epochUnit: o.EpochUnit, dateOrder: o.DateOrder, unread: column.NewVector(d.Type)}
		switch kind := d.Type.Kind; {
		case kind.IsString() && !d.Type.Limited:
			f.class = textClass
		case kind.IsArray():
			f.element = &newFields([]types.Field{{Name: d.Name, Type: d.Type.Element()}}, zone, o)[0]
		case kind.IsInteger():
			f.class, f.lo, f.hi = intClass, ^types.MaxInt(kind), types.MaxInt(kind)
		case kind.Layout() == types.FloatLayout:
			f.class = floatClass
		case kind.IsTimestamp() || kind == types.Date:
			f.class = timeClass
		}
		fields[i] = f
	}
	return fields
}

func isJSON(k types.Kind) bool { return k == types.JSON || k == types.JSONB }

// repeatsTime reports whether text is that of the last time that was parsed.
func (f *field) repeatsTime(text []byte) bool {
	return len(text) > 0 && string(text) == string(f.lastText)
}

// target returns v, or an empty stand-in if v is nil.
func (f *field) target(v *column.Vector) *column.Vector {
	if v == nil {
		v = f.unread
		v.Truncate(0)
	}
	return v
}

// appendText converts text and appends it to v, which may be nil.
func (f *field) appendText(v *column.Vector, text []byte) error {
	if f.class == floatClass {
		x, err := types.ParseFloat(text, f.Type.Kind)
		if err == nil && v != nil {
			v.AppendFloat(x)
		}
		return err
	}
	v = f.target(v)
	switch f.class {
	case intClass:
		n, exact, ok := scaleNumber(text, 0)
		switch {
		case ok && !exact:
			return errors.New("it is not a whole number")
		case ok && f.lo <= n && n <= f.hi:
			v.AppendInt(n)
			return nil
		}
	case timeClass:
		return f.appendTime(v, text)
	}
	return v.AppendText(text, f.zone)
}

var errBareEpoch = errors.New("a bare number has no unit; set the option epoch_unit to 's', 'ms', 'us' or 'ns' " +
	"if it counts from 1970, or to 'excel' for a spreadsheet's days, or set date_order = 'ymd' for YYYYMMDD")

func (f *field) appendTime(v *column.Vector, text []byte) error {
	if f.repeatsTime(text) {
		v.AppendInt(f.lastTime)
		return nil
	}
	var err error
	switch {
	case !isNumber(text):
		err = f.appendDate(v, text)
	case f.epochUnit == excelUnit:
		err = f.appendSerial(v, text)
	case f.epochUnit != "":
		err = f.appendEpoch(v, text)
	case f.dateOrder == YearFirst:
		err = f.appendPacked(v, text)
	default:
		err = errBareEpoch
	}
	if err == nil {
		f.lastText, f.lastTime = append(f.lastText[:0], text...), v.Ints[len(v.Ints)-1]
	}
	return err
}

// appendDate reads ISO 8601 and, failing that, the other common spellings.
func (f *field) appendDate(v *column.Vector, text []byte) (err error) {
	// A failure costs far more than a success, so text that cannot start with a year skips this.
	if len(text) > 4 && isDigit(text[0]) && isDigit(text[1]) && isDigit(text[2]) && v.AppendText(text, f.zone) == nil {
		return nil
	}
	f.spaced = appendPlainSpaces(f.spaced[:0], text)
	var unclear error
	f.respelled, unclear = appendISODate(f.respelled[:0], trimSpaces(f.spaced), f.dateOrder)
	switch {
	case unclear == nil:
		if err = v.AppendText(f.respelled, f.zone); sqlerr.Is(err, sqlerr.DatetimeOverflow) && f.dateOrder != "" {
			return fmt.Errorf("read in the order '%s' (the option date_order), there is no such date or time", f.dateOrder)
		} else if err == nil {
			return nil
		}
	case !errors.Is(unclear, errNoDate):
		return unclear
	}
	return v.AppendText(text, f.zone)
}

// appendPacked reads YYYYMMDD, which hhmm or hhmmss may follow.
func (f *field) appendPacked(v *column.Vector, text []byte) error {
	if digits, rest := cutDigits(text); len(rest) > 0 || len(digits) != 8 && len(digits) != 12 && len(digits) != 14 {
		return errBareEpoch
	}
	const midnight = "000000"
	f.respelled = append(append(append(f.respelled[:0], text[:8]...), 'T'), text[8:]...)
	return v.AppendText(append(f.respelled, midnight[len(text)-8:]...), f.zone)
}

// excelUnit is the epoch_unit of a spreadsheet's dates: days since 1899-12-30, on the local clock.
const excelUnit = "excel"

func (f *field) appendSerial(v *column.Vector, text []byte) error {
	// Spreadsheets have a 29 February 1900, so earlier days do not agree.
	const march1900, year1970, year10000 = 61, 25569, 2958466
	days, err := types.ParseFloat(text, types.Float8)
	if err != nil || days < march1900 || days >= year10000 {
		return errors.New("with epoch_unit = 'excel' it lies outside March 1900 to the year 9999")
	}
	const millisPerDay = types.MicrosPerDay / 1000 // their precision
	micros := int64(math.Round((days-year1970)*millisPerDay)) * 1000
	f.respelled = types.AppendTimestamp(f.respelled[:0], micros, types.Timestamp, nil)
	return v.AppendText(f.respelled, f.zone)
}

// The microseconds at which the years 1 and 10000 begin.
const year1, year10000 = -62135596800e6, 253402300800e6

// appendEpoch reads a count of epochUnit since 1970 in UTC, rounding down.
func (f *field) appendEpoch(v *column.Vector, text []byte) error {
	var shift int
	switch f.epochUnit {
	case "s":
		shift = 6
	case "ms":
		shift = 3
	case "ns":
		shift = -3
	}
	micros, _, ok := scaleNumber(text, shift)
	if !ok || micros < year1 || micros >= year10000 {
		return fmt.Errorf("with epoch_unit = '%s' it lies outside the years 1 to 9999", f.epochUnit)
	}
	switch {
	case f.Type.Kind == types.Date:
		days, _ := types.FloorDiv(micros, types.MicrosPerDay)
		v.AppendInt(days)
	case f.Type.Limited:
		v.AppendInt(types.RoundTimestamp(micros, f.Type.Precision))
	default:
		v.AppendInt(micros)
	}
	return nil
}

// reject names the column, the value and why the one cannot hold the other.
func (f *field) reject(value []byte, cause error) error {
	reason := cause.Error()
	if e, ok := errors.AsType[*sqlerr.Error](cause); ok && e.Hint != "" {
		reason += ". " + e.Hint
	}
	return fmt.Errorf("column %q (%s) cannot hold %s: %s", f.Name, f.Type, quote(value), reason)
}

// quote shows the start of some input in a message.
func quote(text []byte) string {
	const most = 80
	if len(text) <= most {
		return strconv.Quote(string(text))
	}
	end := most
	for end > most-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(string(text[:end])) + "..."
}

// dropPartialRow removes the values of a row that was begun and not ended.
func dropPartialRow(b *column.Batch) {
	for _, v := range b.Columns {
		if v != nil {
			v.Truncate(b.Rows)
		}
	}
}
