package udf

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// maxTemplateLength bounds the templates of to_char, to_date and to_timestamp.
const maxTemplateLength = 1 << 16

var (
	errLongTemplate     = sqlerr.New(sqlerr.ProgramLimitExceeded, "a format may have at most %d bytes", maxTemplateLength)
	errIntervalTemplate = sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
)

func init() {
	for _, k := range (kindList{types.Timestamp, types.Timestamptz, types.Interval}) {
		builtin("to_char", kindList{k, types.Text}, types.Text, withTimeTemplate(func(r *kernelRow, template []templateItem) (err error) {
			var fields timeFields
			switch {
			case len(r.bytes(1)) == 0, k != types.Interval && types.IsInfinite(r.int(0)):
				return r.putNoValue()
			case k == types.Interval:
				fields = fieldsOfSpan(r.span(0))
			default:
				fields = fieldsOfTimestamp(r.int(0), r.zoneFor(k))
			}
			data := r.out.Data
			for i := range template {
				if data, err = fields.appendItem(data, &template[i]); err != nil {
					return err
				}
			}
			return r.putBuilt(data)
		}))
	}
}

func withTimeTemplate(f func(*kernelRow, []templateItem) error) func() Kernel {
	return perRowWithState(func() rowFunc {
		prepared := preparedArg[[]templateItem]{prepare: parseTimeTemplate}
		return func(r *kernelRow) error {
			template, err := prepared.get(r, 1)
			if err != nil {
				return err
			}
			return f(r, template)
		}
	})
}

// templateItem is a pattern of a template for dates and times, or one character to copy.
type templateItem struct {
	pattern string // in upper case, or empty for a character
	written string
	quoted  bool
	// The modifiers FM or TM, and TH or th.
	unpadded bool
	ordinal  string
}

// timePatterns lists each pattern before those that it starts with.
var timePatterns = strings.Fields(`A.D. A.M. AD AM B.C. BC CC DAY Day DDD DD DY Dy D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH
	IDDD ID IW IYYY IYY IY I J MI MM MONTH Month MON Mon MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y`)

func parseTimeTemplate(text []byte) ([]templateItem, error) {
	if len(text) > maxTemplateLength {
		return nil, errLongTemplate
	}
	rest, quoted := string(text), false
	accept := func(words ...string) string {
		for _, word := range words {
			if len(rest) >= len(word) && strings.EqualFold(rest[:len(word)], word) {
				if found := rest[:len(word)]; found == word || found == strings.ToLower(word) {
					rest = rest[len(word):]
					return found
				}
			}
		}
		return ""
	}
	var items []templateItem
	for rest != "" {
		item := templateItem{quoted: quoted}
		if !quoted {
			prefix := accept("FM", "TM")
			if item.written = accept(timePatterns...); item.written != "" {
				item.pattern, item.ordinal = strings.ToUpper(item.written), accept("TH")
				item.unpadded = strings.EqualFold(prefix, "FM") || prefix != "" && (item.pattern == "MONTH" || item.pattern == "DAY")
				if item.ordinal == "" {
					accept("SP") // which PostgreSQL ignores
				}
				items = append(items, item)
				continue
			}
		}
		if accept(`"`) != "" {
			quoted = !quoted
			continue
		}
		if len(rest) > 1 && (quoted || rest[1] == '"') {
			accept(`\`)
		}
		if _, size := utf8.DecodeRuneInString(rest); size > 0 {
			item.written, rest = rest[:size], rest[size:]
			items = append(items, item)
		}
	}
	return items, nil
}

func unsupportedPattern(pattern, where string) error {
	return sqlerr.Unsupported(fmt.Sprintf("the pattern %s %s", pattern, where), "The manual lists the patterns. Put plain text in double quotes.")
}

// timeFields is a timestamp or an interval, taken apart.
type timeFields struct {
	isInterval                   bool
	date, year, month, day       int64
	hour, minute, second, micros int64
	instant                      int64
	zone                         *time.Location // nil without a time zone
	offsetMinutes                int64
}

func fieldsOfClock(micros int64) timeFields {
	return timeFields{
		hour: micros / types.MicrosPerHour, minute: micros / types.MicrosPerMinute % 60,
		second: micros / types.MicrosPerSecond % 60, micros: micros % types.MicrosPerSecond,
	}
}

func fieldsOfSpan(s types.Span) timeFields {
	f := fieldsOfClock(s.Micros)
	f.isInterval, f.year, f.month, f.day = true, int64(s.Months/12), int64(s.Months%12), int64(s.Days)
	return f
}

func fieldsOfTimestamp(instant int64, zone *time.Location) timeFields {
	offset := types.ZoneOffset(instant, zone)
	date, clock := types.FloorDiv(instant+offset, types.MicrosPerDay)
	f := fieldsOfClock(clock)
	f.date, f.instant, f.zone, f.offsetMinutes = date, instant, zone, offset/types.MicrosPerMinute
	f.year, f.month, f.day = types.SplitDate(date)
	return f
}

func (f *timeFields) appendItem(dst []byte, item *templateItem) ([]byte, error) {
	switch item.pattern {
	case "":
		return append(dst, item.written...), nil
	case "FX":
		return dst, nil
	}
	n, width, ok := f.clockNumber(item.pattern)
	if !ok {
		if n, width, ok = f.calendarNumber(item.pattern); !ok {
			return f.appendWord(dst, item)
		}
		if f.isInterval {
			if item.pattern == "D" || item.pattern == "ID" {
				return dst, errIntervalTemplate
			}
			return dst, unsupportedPattern(item.pattern, "for an interval")
		}
	}
	isFraction := item.pattern == "MS" || item.pattern == "US" || item.pattern[0] == 'F'
	switch {
	case item.unpadded && !isFraction:
		width = 0
	case n < 0 && (isFraction || item.pattern == "DD"): // the sign counts as a digit
		width--
	}
	if item.pattern == "Y,YYY" {
		dst, n, width = append(strconv.AppendInt(dst, n/1000, 10), ','), n%1000, 3
	}
	if dst = appendPadded(dst, n, width); item.ordinal != "" {
		dst = appendLike(dst, ordinalSuffix(max(n, -n)), item.ordinal)
	}
	return dst, nil
}

// clockNumber gives the patterns that intervals have too, with their digits.
func (f *timeFields) clockNumber(pattern string) (n int64, width int, ok bool) {
	switch pattern {
	case "HH24":
		return f.hour, 2, true
	case "HH", "HH12":
		if f.hour%12 == 0 {
			return 12, 2, true
		}
		return f.hour % 12, 2, true
	case "MI":
		return f.minute, 2, true
	case "SS":
		return f.second, 2, true
	case "SSSS", "SSSSS":
		return f.hour*3600 + f.minute*60 + f.second, 0, true
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		width = fractionDigits(pattern)
		return f.micros / decimalShift(6-width), width, true
	case "DD":
		return f.day, 2, true
	case "MM":
		return f.month, 2, true
	case "YYYY", "YYY", "YY", "Y":
		return f.yearDigits(f.year, len(pattern)), len(pattern), true
	default:
		return 0, 0, false
	}
}

func (f *timeFields) calendarNumber(pattern string) (n int64, width int, ok bool) {
	thursday := f.date + 4 - isoWeekday(f.date) // which decides the year of an ISO week
	switch pattern {
	case "Y,YYY":
		return f.yearDigits(f.year, 4), 0, true
	case "IYYY", "IYY", "IY", "I":
		year, _, _ := types.SplitDate(thursday)
		return f.yearDigits(year, len(pattern)), len(pattern), true
	case "IW":
		return daysIntoYear(thursday)/7 + 1, 2, true
	case "IDDD":
		return daysIntoYear(thursday)/7*7 + isoWeekday(f.date), 3, true
	case "ID":
		return isoWeekday(f.date), 0, true
	case "D":
		return isoWeekday(f.date)%7 + 1, 0, true
	case "DDD":
		return daysIntoYear(f.date) + 1, 3, true
	case "WW":
		return daysIntoYear(f.date)/7 + 1, 2, true
	case "W":
		return (f.day-1)/7 + 1, 0, true
	case "Q":
		return (f.month-1)/3 + 1, 0, true
	case "J":
		return f.date - types.MinDate, 0, true
	case "CC":
		if f.year <= 0 {
			return f.year/100 - 1, 2, true
		}
		return (f.year-1)/100 + 1, 2, true
	default:
		return 0, 0, false
	}
}

// yearDigits returns a whole year for four digits, and otherwise its last digits.
func (f *timeFields) yearDigits(year int64, digits int) int64 {
	if year <= 0 && !f.isInterval {
		year = 1 - year
	}
	if digits < 4 {
		year %= decimalShift(digits)
	}
	return year
}

var romanMonths = strings.Fields("I II III IV V VI VII VIII IX X XI XII")

func (f *timeFields) appendWord(dst []byte, item *templateItem) ([]byte, error) {
	word, width := "", 0
	switch pattern := item.pattern; {
	case pattern == "AM", pattern == "PM":
		word = either(f.hour%24 >= 12, "PM", "AM")
	case pattern == "A.M.", pattern == "P.M.":
		word = either(f.hour%24 >= 12, "P.M.", "A.M.")
	case f.isInterval && pattern == "RM":
		return dst, unsupportedPattern(pattern, "for an interval")
	case f.isInterval:
		return dst, errIntervalTemplate
	case pattern == "AD", pattern == "BC":
		word = either(f.year <= 0, "BC", "AD")
	case pattern == "A.D.", pattern == "B.C.":
		word = either(f.year <= 0, "B.C.", "A.D.")
	case pattern == "MONTH":
		word, width = time.Month(f.month).String(), len("September")
	case pattern == "MON":
		word = time.Month(f.month).String()[:3]
	case pattern == "DAY":
		word, width = time.Weekday(isoWeekday(f.date)%7).String(), len("Wednesday")
	case pattern == "DY":
		word = time.Weekday(isoWeekday(f.date) % 7).String()[:3]
	case pattern == "RM":
		word, width = romanMonths[f.month-1], len("VIII")
	case pattern != "TZ":
		return f.appendOffset(dst, item), nil
	case f.zone != nil:
		word, _ = time.UnixMicro(f.instant).In(f.zone).Zone()
	}
	if dst = appendLike(dst, word, item.written); !item.unpadded {
		dst = appendRepeated(dst, ' ', width-len(word))
	}
	return dst, nil
}

// appendOffset writes TZH, TZM or OF.
func (f *timeFields) appendOffset(dst []byte, item *templateItem) []byte {
	minutes := max(f.offsetMinutes, -f.offsetMinutes)
	if item.pattern == "TZM" {
		return appendPadded(dst, minutes%60, 2)
	}
	dst = append(dst, either(f.offsetMinutes < 0, "-", "+")...)
	dst = appendPadded(dst, minutes/60, either(item.pattern == "OF" && item.unpadded, 0, 2))
	if item.pattern == "OF" && minutes%60 != 0 {
		dst = appendPadded(append(dst, ':'), minutes%60, 2)
	}
	return dst
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func daysIntoYear(date int64) int64 {
	year, _, _ := types.SplitDate(date)
	return date - types.DateOf(year, 1, 1)
}

// fractionDigits returns the digits of MS, US or FF1 to FF6.
func fractionDigits(pattern string) int {
	if pattern[0] == 'F' {
		return int(pattern[2] - '0')
	}
	return either(pattern == "MS", 3, 6)
}

func decimalShift(n int) int64 { return [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}[n] }

func ordinalSuffix(n int64) string {
	if n/10%10 == 1 || n%10 > 3 {
		return "th"
	}
	return [...]string{"th", "st", "nd", "rd"}[n%10]
}

// appendPadded writes at least so many digits, after any sign.
func appendPadded(dst []byte, n int64, digits int) []byte {
	var buffer [20]byte
	text, negative := bytes.CutPrefix(strconv.AppendInt(buffer[:0], n, 10), []byte("-"))
	if negative {
		dst = append(dst, '-')
	}
	return append(appendRepeated(dst, '0', digits-len(text)), text...)
}

// appendLike writes a word in lower or upper case if the model is, and otherwise as it is.
func appendLike(dst []byte, word, model string) []byte {
	switch {
	case !strings.ContainsFunc(model, unicode.IsUpper):
		return appendInCase(dst, []byte(word), unicode.LowerCase)
	case !strings.ContainsFunc(model, unicode.IsLower):
		return appendInCase(dst, []byte(word), unicode.UpperCase)
	default:
		return append(dst, word...)
	}
}
