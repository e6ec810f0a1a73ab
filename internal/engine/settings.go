package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// setting is a session variable.
type setting struct {
	name, initial string
	// reported is set if clients are told of it in ParameterStatus.
	reported bool
	// accept returns the value to keep, or false if we cannot behave as it asks.
	// It is nil for a setting that cannot be changed.
	accept func(value string) (string, bool)
}

var knownSettings = []setting{
	{"application_name", "", true, anything},
	{"client_encoding", "UTF8", true, func(v string) (string, bool) {
		v = strings.ToUpper(strings.NewReplacer("-", "", "'", "").Replace(v))
		return strings.Replace(v, "UNICODE", "UTF8", 1), v == "UTF8" || v == "UNICODE" || v == "SQL_ASCII"
	}},
	{"client_min_messages", "notice", false, oneOf("debug", "log", "notice", "warning", "error")},
	{"DateStyle", "ISO, MDY", true, func(v string) (string, bool) {
		return "ISO, MDY", strings.HasPrefix(strings.ToUpper(v), "ISO") // the order is moot, since dates are read year first
	}},
	{"default_transaction_isolation", "repeatable read", false, nil},
	{"default_transaction_read_only", "off", true, oneOf("off")},
	{"extra_float_digits", "1", false, func(v string) (string, bool) {
		n, err := strconv.Atoi(v)
		return v, err == nil && n >= 1 && n <= 3
	}},
	{"in_hot_standby", "off", true, nil},
	{"integer_datetimes", "on", true, nil},
	{"IntervalStyle", "postgres", true, oneOf("postgres")},
	{"is_superuser", "on", true, nil},
	{"lc_collate", "C", false, nil},
	{"search_path", "public", false, func(v string) (string, bool) {
		return v, slices.Contains([]string{"public", `"$user",public`, "$user,public"}, strings.ReplaceAll(v, " ", ""))
	}},
	{"server_encoding", "UTF8", true, nil},
	{"server_version", "15.0", true, nil},
	{"server_version_num", "150000", false, nil},
	{"session_authorization", Name, true, nil},
	{dialectSetting, "postgres", true, oneOf("postgres", "mysql")},
	{"standard_conforming_strings", "on", true, oneOf("on")},
	{"statement_timeout", "0", false, oneOf("0")},
	{"TimeZone", "UTC", true, anything},
	{"transaction_isolation", "repeatable read", false, nil},
}

func anything(value string) (string, bool) { return value, true }

func oneOf(values ...string) func(string) (string, bool) {
	return func(v string) (string, bool) {
		v = strings.ToLower(v)
		return v, slices.Contains(values, v)
	}
}

func findSetting(name string) (setting, error) {
	if i := slices.IndexFunc(knownSettings, func(s setting) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return knownSettings[i], nil
	}
	return setting{}, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name).WithHint("SHOW ALL lists the settings.")
}

// settings is the value of every setting in one session.
type settings struct {
	values map[string]string
	zone   *time.Location
}

func defaultSettings() settings {
	s := settings{values: map[string]string{}, zone: time.UTC}
	for _, known := range knownSettings {
		s.values[known.name] = known.initial
	}
	return s
}

func (s settings) clone() settings { return settings{values: maps.Clone(s.values), zone: s.zone} }

func (s *settings) set(name, value string) error {
	known, err := findSetting(name)
	if err != nil {
		return err
	}
	if known.accept == nil {
		return sqlerr.New(sqlerr.CannotChangeSetting, "parameter %q cannot be changed", known.name)
	}
	accepted, ok := known.accept(value)
	if !ok {
		return sqlerr.Unsupported(known.name+" = "+strconv.Quote(value), "Leave it at "+strconv.Quote(known.initial)+".")
	}
	if known.name == "TimeZone" {
		zone, err := types.LoadZone(value)
		if err != nil {
			return err
		}
		s.zone, accepted = zone, zone.String()
	}
	s.values[known.name] = accepted
	return nil
}
