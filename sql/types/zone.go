package types

import (
	"math"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // small devices and containers have no zone files

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// ZoneOffset returns how many microseconds zone's clocks are ahead of UTC at a
// finite instant. A nil zone is UTC.
func ZoneOffset(instant int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return 0
	}
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * MicrosPerSecond
}

// LocalOffset is like ZoneOffset, given what the clocks show. A time that they
// skip takes the offset from before the change, and one that they repeat the
// offset from after it.
func LocalOffset(local int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return 0
	}
	// The later offset leads to an instant before the change exactly when the
	// earlier offset is the right one.
	later := ZoneOffset(local+MicrosPerDay, zone)
	return ZoneOffset(local-later, zone)
}

const (
	maxZoneName  = 64
	maxZoneHours = 167 // as far as POSIX offsets go
)

// LoadZone reads a value of the setting TimeZone: an IANA name in any case, a
// number of hours east of UTC, or a POSIX offset such as GMT+01:00, which
// counts westwards. The result's String loads as the same zone.
func LoadZone(name string) (*time.Location, error) {
	if hours, err := ParseFloat([]byte(name), Float8); err == nil && math.Abs(hours) < maxZoneHours+1 {
		seconds := int64(hours * 3600)
		east, west := appendOffset(nil, seconds), appendOffset(nil, -seconds)
		return time.FixedZone("<"+string(east)+">"+string(west), int(seconds)), nil
	}
	if zone := namedZone(name); zone != nil {
		return zone, nil
	}
	return nil, sqlerr.Invalid(`invalid value for parameter "TimeZone": "%s"`, excerpt([]byte(name))).
		WithHint("Use a name such as UTC or Europe/Berlin.")
}

// FindZone reads a zone as a timestamp or AT TIME ZONE names it: by a common
// abbreviation, an IANA name or a POSIX offset.
func FindZone(name []byte) (*time.Location, error) {
	if len(name) <= maxZoneName {
		var buffer [maxZoneName]byte
		lower := buffer[:copy(buffer[:], name)]
		for i, c := range lower {
			lower[i] = toLower(c)
		}
		if zone := abbreviatedZones[string(lower)]; zone != nil {
			return zone, nil
		}
		ianaZones.RLock()
		zone := ianaZones.byLowerName[string(lower)]
		ianaZones.RUnlock()
		if zone == nil {
			zone = namedZone(string(name))
		}
		if zone != nil {
			return zone, nil
		}
	}
	return nil, sqlerr.Invalid(`time zone "%s" not recognized`, excerpt(name))
}

// abbreviatedZones leaves out those, such as IST, that are read differently in
// different countries, except where PostgreSQL's reading is the usual one.
var abbreviatedZones = func() map[string]*time.Location {
	zones := map[string]*time.Location{"z": time.UTC, "zulu": time.UTC, "ut": time.UTC, "utc": time.UTC, "gmt": time.UTC}
	for name, hours := range map[string]float64{
		"hst": -10, "akst": -9, "akdt": -8, "pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cst": -6, "cdt": -5,
		"est": -5, "edt": -4, "ast": -4, "adt": -3, "nst": -3.5, "ndt": -2.5, "brt": -3,
		"wet": 0, "bst": 1, "cet": 1, "met": 1, "wat": 1, "cest": 2, "mest": 2, "eet": 2, "sast": 2, "eest": 3, "eat": 3,
		"pkt": 5, "hkt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5, "aest": 10, "acdt": 10.5, "aedt": 11,
		"nzst": 12, "nzdt": 13,
	} {
		zones[name] = time.FixedZone(strings.ToUpper(name), int(hours*3600))
	}
	return zones
}()

// ianaZones holds the zones loaded so far. The database bounds its size.
var ianaZones = struct {
	sync.RWMutex
	byLowerName map[string]*time.Location
}{byLowerName: map[string]*time.Location{}}

var ianaName = regexp.MustCompile(`^[a-z][a-z0-9_+-]*(/[a-z][a-z0-9_+-]*)*$`)

// namedZone returns the zone with an IANA name or a POSIX offset, or nil.
func namedZone(name string) *time.Location {
	if len(name) > maxZoneName {
		return nil
	}
	lower := strings.ToLower(name)
	ianaZones.RLock()
	zone := ianaZones.byLowerName[lower]
	ianaZones.RUnlock()
	if zone != nil {
		return zone
	}
	// To Go, Local is the zone of the machine, which differs between nodes.
	if ianaName.MatchString(lower) && lower != "local" && lower != "localtime" {
		for _, spelling := range [...]string{capitalizeZone(lower), strings.ToUpper(lower)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				ianaZones.Lock()
				defer ianaZones.Unlock()
				ianaZones.byLowerName[lower] = zone
				return zone
			}
		}
	}
	return posixZone(name)
}

var zoneWord = regexp.MustCompile(`[a-z]+`)

// irregularZoneWords are the words in IANA names that do not simply start with a capital.
var irregularZoneWords = strings.Fields(`ACT GB GMT IN LHI NSW UCT US UTC au es of
	BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo`)

// capitalizeZone restores the case of a name, since Go can neither list its
// zones nor ignore case.
func capitalizeZone(lower string) string {
	return zoneWord.ReplaceAllStringFunc(lower, func(word string) string {
		for _, irregular := range irregularZoneWords {
			if strings.EqualFold(word, irregular) {
				return irregular
			}
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
}

// posixZone reads [name]±hours[:minutes[:seconds]], west of UTC, or returns nil.
// Rules for daylight saving are not accepted.
func posixZone(name string) *time.Location {
	s := scanner{[]byte(name)}
	if s.accept('<') {
		if s.take(isZoneByte); !s.accept('>') {
			return nil
		}
	} else {
		s.take(isLetter)
	}
	east := s.sign()
	var seconds int64
	for i, field := range [...]struct{ limit, length int64 }{{maxZoneHours, 3600}, {59, 60}, {60, 1}} {
		if i > 0 && !s.accept(':') {
			break
		}
		n, digits := s.number()
		if digits == 0 || n > field.limit {
			return nil
		}
		seconds += n * field.length
	}
	if !s.done() {
		return nil
	}
	if !east {
		seconds = -seconds
	}
	return time.FixedZone(strings.ToUpper(name), int(seconds))
}
