package engine

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// form is the kind of value that a setting takes.
type form struct {
	// name is as in pg_settings.vartype, and wanted as in a hint.
	name, wanted string
	// read returns the one spelling in which a value is kept.
	read func(text string) (string, error)
	// units are in ascending order. A value is kept as a number of the first.
	units []unit
}

type unit struct {
	name string
	size int64
}

var (
	errInvalidSetting     = errors.New("invalid value")
	errUnsupportedSetting = errors.New("unsupported value")
)

var (
	anyText = form{name: "string", read: func(text string) (string, error) { return text, types.CheckText([]byte(text)) }}

	boolean = form{name: "bool", wanted: "on or off", read: func(text string) (string, error) {
		on, err := types.ParseBool([]byte(text))
		if err != nil {
			return "", errInvalidSetting
		}
		return onOff(on), nil
	}}

	encoding = form{name: "string", read: func(text string) (string, error) {
		switch name := strings.ToUpper(strings.NewReplacer("-", "", "'", "").Replace(text)); name {
		case "UTF8", "UNICODE":
			return "UTF8", nil
		case "SQL_ASCII":
			return name, nil
		}
		return "", errUnsupportedSetting
	}}

	dateStyle = form{name: "string", read: func(text string) (string, error) {
		order := "MDY"
		for word := range strings.FieldsFuncSeq(strings.ToUpper(text), func(r rune) bool { return r == ',' || r == ' ' }) {
			switch word {
			case "MDY", "DMY", "YMD":
				order = word
			case "ISO", "US":
			default:
				return "", errUnsupportedSetting
			}
		}
		return "ISO, " + order, nil
	}}

	floatDigits = form{name: "integer", wanted: "a number from 1 to 3", read: func(text string) (string, error) {
		value, err := wholeNumber(-15, 3).read(text)
		if err == nil && value[0] <= '0' {
			return "", errUnsupportedSetting
		}
		return value, err
	}}

	timeZone = form{name: "string", read: func(text string) (string, error) {
		zone, err := types.LoadZone(text)
		if err != nil {
			return "", err
		}
		return zone.String(), nil
	}}

	duration = quantity("a number of milliseconds, or one with a unit such as '30s'", 0,
		unit{"ms", 1}, unit{"s", 1000}, unit{"min", 60_000}, unit{"h", 3_600_000}, unit{"d", 86_400_000})
	memory = quantity("at least '64kB', such as '256MB'", 64, unit{"kB", 1}, unit{"MB", 1 << 10}, unit{"GB", 1 << 20}, unit{"TB", 1 << 30})
)

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func oneOf(values ...string) form {
	return form{name: "enum", wanted: "one of: " + strings.Join(values, ", "), read: func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(values, text) {
			return "", errInvalidSetting
		}
		return text, nil
	}}
}

func wholeNumber(least, most int) form {
	return form{name: "integer", wanted: fmt.Sprintf("a number from %d to %d", least, most), read: func(text string) (string, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < least || n > most {
			return "", errInvalidSetting
		}
		return strconv.Itoa(n), nil
	}}
}

func quantity(wanted string, least float64, units ...unit) form {
	return form{name: "integer", wanted: wanted, units: units, read: func(text string) (string, error) {
		text = strings.TrimSpace(text)
		number := strings.TrimRightFunc(text, unicode.IsLetter)
		at := slices.IndexFunc(units, func(u unit) bool { return number == text || u.name == text[len(number):] })
		n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || at < 0 {
			return "", errInvalidSetting
		}
		if n = math.Round(n * float64(units[at].size)); n < least || n > math.MaxInt32 {
			return "", errInvalidSetting
		}
		return strconv.Itoa(int(math.Abs(n))), nil
	}}
}

// spell writes a kept value in the largest unit that divides it.
func (f form) spell(value string) string {
	n, _ := strconv.ParseInt(value, 10, 64) // with units it is a number
	for _, u := range slices.Backward(f.units) {
		if n != 0 && n%u.size == 0 {
			return strconv.FormatInt(n/u.size, 10) + u.name
		}
	}
	return value
}

var pathEntry = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"]+))\s*(?:,|$)`)

// parsePath reads search_path, a list of identifiers.
func parsePath(text string) (path []string, err error) {
	for rest := strings.TrimSpace(text); rest != ""; {
		entry := pathEntry.FindStringSubmatch(rest)
		if entry == nil {
			return nil, sqlerr.Invalid(`invalid value for parameter "search_path": %q`, text).WithDetail("List syntax is invalid.")
		}
		path, rest = append(path, strings.ReplaceAll(entry[1], `""`, `"`)+strings.ToLower(entry[2])), rest[len(entry[0]):]
	}
	return path, nil
}
