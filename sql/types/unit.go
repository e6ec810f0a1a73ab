package types

import "strings"

// Unit is a unit of time, as intervals, date_trunc and extract name them.
type Unit uint8

// The units, from short to long.
const (
	Microsecond Unit = iota + 1
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
)

// unitNameLength is how much of a unit's name PostgreSQL looks at.
const unitNameLength = 10

var unitsByName = func() map[string]Unit {
	byName := map[string]Unit{}
	for unit, names := range map[Unit]string{
		Microsecond: "microsecon us usec usecs usecond useconds",
		Millisecond: "millisecon ms msec msecs msecond mseconds",
		Second:      "second seconds s sec secs",
		Minute:      "minute minutes m min mins",
		Hour:        "hour hours h hr hrs",
		Day:         "day days d",
		Week:        "week weeks w",
		Month:       "month months mon mons",
		Quarter:     "quarter qtr",
		Year:        "year years y yr yrs",
		Decade:      "decade decades dec decs",
		Century:     "century centuries c cent",
		Millennium:  "millennium millennia mil mils",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = unit
		}
	}
	return byName
}()

// UnitByName finds a unit by any of its names, in any case.
func UnitByName(name []byte) (Unit, bool) {
	var lower [unitNameLength]byte
	n := copy(lower[:], name)
	for i := range n {
		lower[i] = toLower(lower[i])
	}
	unit, ok := unitsByName[string(lower[:n])]
	return unit, ok
}

// Micros returns the length of a unit up to Day, and 0 for a longer one.
func (u Unit) Micros() int64 {
	return [Millennium + 1]int64{
		Microsecond: 1, Millisecond: 1000, Second: MicrosPerSecond,
		Minute: MicrosPerMinute, Hour: MicrosPerHour, Day: MicrosPerDay,
	}[u]
}

// Months returns the length of a unit from Month on, and 0 for a shorter one.
func (u Unit) Months() int64 {
	return [...]int64{Month: 1, Quarter: 3, Year: 12, Decade: 120, Century: 1200, Millennium: 12000}[u]
}
