package udf

import (
	"strconv"
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var errMySQLInfinite = sqlerr.New(sqlerr.DatetimeOverflow, "MySQL's functions do not take infinite timestamps")

func init() {
	const text, timestamp = types.Text, types.Timestamp
	builtin("mysql_date_format", kindList{timestamp, text}, text, perRow(mysqlDateFormat))
	builtin("mysql_timestampdiff", kindList{text, timestamp, timestamp}, types.Int8, perRow(mysqlTimestampDiff))
}

// mysqlUnits are each a number of microseconds, or else of months.
var mysqlUnits = map[string]struct{ micros, months int64 }{
	"microsecond": {micros: 1}, "second": {micros: types.MicrosPerSecond}, "minute": {micros: 60 * types.MicrosPerSecond},
	"hour": {micros: types.MicrosPerHour}, "day": {micros: types.MicrosPerDay}, "week": {micros: 7 * types.MicrosPerDay},
	"month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
}

// mysqlTimestampDiff counts the whole units from one timestamp to another.
func mysqlTimestampDiff(r *kernelRow) error {
	unit, ok := mysqlUnits[string(r.bytes(0))]
	from, to := r.int(1), r.int(2)
	switch {
	case !ok:
		return sqlerr.Invalid("unit %q not recognized", r.bytes(0))
	case types.IsInfinite(from), types.IsInfinite(to):
		return errMySQLInfinite
	case unit.months > 0 && from <= to:
		return r.putInt(mysqlMonthsBetween(from, to)/unit.months, nil)
	case unit.months > 0:
		return r.putInt(-mysqlMonthsBetween(to, from)/unit.months, nil)
	}
	micros, ok := types.SubInts(to, from)
	if !ok {
		return types.ErrIntervalRange
	}
	return r.putInt(micros/unit.micros, nil)
}

func mysqlMonthsBetween(earlier, later int64) int64 {
	split := func(micros int64) (months, intoMonth int64) {
		year, month, day := time.UnixMicro(micros).UTC().Date()
		_, intoDay := types.FloorDiv(micros, types.MicrosPerDay)
		return int64(year)*12 + int64(month), int64(day)*types.MicrosPerDay + intoDay
	}
	fromMonth, fromRest := split(earlier)
	toMonth, toRest := split(later)
	if toRest < fromRest {
		toMonth--
	}
	return toMonth - fromMonth
}

// mysqlLayouts are the specifiers of DATE_FORMAT that package time has too.
var mysqlLayouts = [256]string{
	'a': "Mon", 'b': "Jan", 'c': "1", 'd': "02", 'e': "2", 'H': "15", 'h': "03", 'I': "03", 'i': "04", 'j': "002",
	'l': "3", 'M': "January", 'm': "01", 'p': "PM", 'r': "03:04:05 PM", 'S': "05", 's': "05", 'T': "15:04:05",
	'W': "Monday", 'Y': "2006", 'y': "06",
}

func mysqlDateFormat(r *kernelRow) error {
	if types.IsInfinite(r.int(0)) {
		return errMySQLInfinite
	}
	t, format := time.UnixMicro(r.int(0)).UTC(), r.bytes(1)
	// The longest specifier, %r, gives eleven bytes for its two.
	if err := checkRoom(r.out, 6*int64(len(format))); err != nil {
		return err
	}
	data := r.out.Data
	for i := 0; i < len(format); i++ {
		if format[i] == '%' && i+1 < len(format) {
			i++
			data = appendMySQLField(data, t, format[i])
		} else {
			data = append(data, format[i])
		}
	}
	return r.putAppended(data)
}

func appendMySQLField(dst []byte, t time.Time, specifier byte) []byte {
	if layout := mysqlLayouts[specifier]; layout != "" {
		return t.AppendFormat(dst, layout)
	}
	sunday := t.AddDate(0, 0, -int(t.Weekday()))
	isoYear, isoWeek := t.ISOWeek()
	switch specifier {
	case 'D':
		return append(appendMySQLNumber(dst, t.Day(), 1), mysqlDaySuffix(t.Day())...)
	case 'f':
		return appendMySQLNumber(dst, t.Nanosecond()/1000, 6)
	case 'k':
		return appendMySQLNumber(dst, t.Hour(), 1)
	case 'w':
		return appendMySQLNumber(dst, int(t.Weekday()), 1)
	case 'U': // week 1 starts on the year's first Sunday
		return appendMySQLNumber(dst, (t.YearDay()+6-int(t.Weekday()))/7, 2)
	case 'u': // week 1 holds the year's first Thursday
		return appendMySQLNumber(dst, (t.YearDay()+9-(int(t.Weekday())+6)%7)/7, 2)
	case 'V': // as U, but week 0 belongs to the year before
		return appendMySQLNumber(dst, (sunday.YearDay()+6)/7, 2)
	case 'X':
		return appendMySQLNumber(dst, sunday.Year(), 4)
	case 'v':
		return appendMySQLNumber(dst, isoWeek, 2)
	case 'x':
		return appendMySQLNumber(dst, isoYear, 4)
	}
	return append(dst, specifier)
}

func appendMySQLNumber(dst []byte, n, width int) []byte {
	for rest := n / 10; width > 1; rest, width = rest/10, width-1 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func mysqlDaySuffix(day int) string {
	if day/10 == 1 || day%10 > 3 {
		return "th"
	}
	return [...]string{"th", "st", "nd", "rd"}[day%10]
}
