package engine

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// settings is the value of every setting in one session. It never changes, so a transaction
// or savepoint undoes a SET by keeping a pointer.
type settings struct {
	values map[string]string
	// role is current_user, and sessionRole is session_user.
	role, sessionRole plan.ID

	// The rest follows from values.
	reported                                                map[string]string
	zone                                                    *time.Location
	path                                                    []string
	statementTimeout, idleTimeout, idleInTransactionTimeout time.Duration
	hwMaxAge                                                time.Duration
	queryMemory                                             int64
	readOnly, serializable                                  bool
}

// The limits on what one session sets.
const (
	maxSettings     = 1000
	maxSettingBytes = 64 << 10
)

func defaultSettings(configured map[string]string) (*settings, error) {
	s := &settings{values: map[string]string{}, zone: time.UTC}
	for _, known := range knownSettings {
		s.values[known.name] = known.initial
	}
	return s.with(configured)
}

// with returns settings in which some values differ.
func (s *settings) with(changes map[string]string) (_ *settings, err error) {
	next := *s
	next.values = maps.Clone(s.values)
	maps.Copy(next.values, changes)
	if zone, ok := changes["TimeZone"]; ok {
		if next.zone, err = types.LoadZone(zone); err != nil {
			return nil, err
		}
	}
	if _, ok := changes["search_path"]; ok || s.reported == nil {
		if next.path, err = parsePath(next.values["search_path"]); err != nil {
			return nil, err
		}
	}
	next.reported = map[string]string{}
	for _, known := range knownSettings {
		if known.reported {
			next.reported[known.name] = next.values[known.name]
		}
	}
	next.statementTimeout = time.Duration(next.number("statement_timeout")) * time.Millisecond
	next.idleTimeout = time.Duration(next.number("idle_session_timeout")) * time.Millisecond
	next.idleInTransactionTimeout = time.Duration(next.number("idle_in_transaction_session_timeout")) * time.Millisecond
	next.hwMaxAge = time.Duration(next.number("hw_max_age")) * time.Millisecond
	next.queryMemory = next.number(queryMemory) << 10
	next.readOnly = next.value(settingsByName[transactionReadOnly]) == "on"
	next.serializable = next.value(settingsByName[transactionIsolation]) == "serializable"
	return &next, nil
}

func (s *settings) number(name string) int64 {
	n, _ := strconv.ParseInt(s.values[name], 10, 64) // its form has made it one
	return n
}

func isTransactionMode(name string) bool {
	return strings.HasPrefix(name, "transaction_") && !strings.Contains(name, ".")
}

func (s *settings) value(known *setting) string {
	if value := s.values[known.name]; value != "" || !isTransactionMode(known.name) {
		return value
	}
	return s.values["default_"+known.name]
}

// show returns a setting's name and value as SHOW spells them.
func (s *settings) show(name string) (spelled, value string, err error) {
	known, err := findSetting(name)
	if err != nil {
		return "", "", err
	}
	if _, ok := s.values[known.name]; !ok {
		return "", "", unknownSetting(name)
	}
	return known.name, known.form.spell(s.value(known)), nil
}

// assign changes one setting, with no regard to the transaction.
func (s *sqlSession) assign(name, text string) error {
	known, err := findSetting(name)
	if err != nil {
		return err
	}
	if _, exists := s.settings.values[known.name]; len(name)+len(text) > maxSettingBytes || !exists && len(s.settings.values) >= maxSettings {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d settings of %d KiB each", maxSettings, maxSettingBytes>>10)
	}
	value, err := known.accept(text)
	if err != nil {
		return err
	}
	if known.name == roleSetting || known.name == sessionAuthorization {
		return s.become(known.name, value)
	}
	next, err := s.settings.with(map[string]string{known.name: value})
	if err != nil {
		return err
	}
	if known.name == queryMemory && next.queryMemory > s.defaults.queryMemory && !s.catalog().IsSuperuser(s.role()) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "only a superuser may raise %s above the server's limit", queryMemory)
	}
	if err := s.checkMode(known.name, next); err != nil {
		return err
	}
	s.settings = next
	return nil
}

// become is SET ROLE, or SET SESSION AUTHORIZATION.
func (s *sqlSession) become(setting, name string) error {
	c, changes := s.catalog(), map[string]string{roleSetting: "none"}
	role, sessionRole := s.settings.sessionRole, s.settings.sessionRole
	if changes[setting] = name; setting == sessionAuthorization || name != "none" {
		o := c.Role(name)
		if o == nil {
			return sqlerr.Invalid("role %q does not exist", name)
		}
		allowed := c.IsMember(sessionRole, o.ID) || c.IsSuperuser(sessionRole)
		if role = o.ID; setting == sessionAuthorization {
			sessionRole, allowed = o.ID, o.ID == s.login || c.IsSuperuser(s.login)
		}
		if !allowed {
			return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set %s %q", strings.ReplaceAll(setting, "_", " "), name)
		}
	}
	changes["is_superuser"] = onOff(c.IsSuperuser(role))
	next, err := s.settings.with(changes)
	if err == nil {
		next.role, next.sessionRole, s.settings = role, sessionRole, next
	}
	return err
}
