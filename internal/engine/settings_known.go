package engine

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The settings that the engine looks up by name in more than one place.
const (
	dialectSetting        = "sql_dialect"
	queryMemory           = "query_memory"
	roleSetting           = "role"
	sessionAuthorization  = "session_authorization"
	transactionIsolation  = "transaction_isolation"
	transactionReadOnly   = "transaction_read_only"
	transactionDeferrable = "transaction_deferrable"
)

// setting describes a session variable.
type setting struct {
	name, initial, description string
	form                       form
	// reported is set if clients are told of it in ParameterStatus.
	reported bool
	// fixed is set if no session can change it.
	fixed bool
	// only is set if the server cannot behave as any other value asks.
	only bool
}

func variable(name, initial string, f form, description string) *setting {
	return &setting{name: name, initial: initial, form: f, description: description}
}

func constant(name, value string, f form, description string) *setting {
	return &setting{name: name, initial: value, form: f, description: description, fixed: true}
}

// pinned is for a setting that clients set to the value that it has anyway.
func pinned(name, value string, f form, description string) *setting {
	return &setting{name: name, initial: value, form: f, description: description, only: true}
}

func (s *setting) told() *setting {
	s.reported = true
	return s
}

var isolationLevels = oneOf("serializable", "repeatable read", "read committed", "read uncommitted")

// The modes of a transaction begin empty, which stands for the value of their default_ twin.
var knownSettings = []*setting{
	variable("application_name", "", anyText, "The name that pg_stat_activity shows for the session.").told(),
	constant("block_size", "8192", wholeNumber(0, 0), "The size of the pages in which pg_class counts."),
	pinned("bytea_output", "hex", oneOf("hex", "escape"), "How bytea is written as text."),
	variable("check_function_bodies", "on", boolean, "Has no effect."),
	variable("client_encoding", "UTF8", encoding, "The encoding of the client's text.").told(),
	variable("client_min_messages", "notice", oneOf("debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error"), "The least severe message that the client is sent."),
	variable("DateStyle", "ISO, MDY", dateStyle, "How dates are written. They are read year first whatever it says.").told(),
	pinned("default_tablespace", "", anyText, "There are no tablespaces."),
	variable("default_"+transactionDeferrable, "off", boolean, "Has no effect: a transaction that only reads never fails to serialize."),
	variable("default_"+transactionIsolation, "repeatable read", isolationLevels, "The isolation level of new transactions."),
	variable("default_"+transactionReadOnly, "off", boolean, "Whether new transactions only read.").told(),
	variable("enable_seqscan", "on", boolean, "Has no effect: a look-up is always preferred."),
	variable("escape_string_warning", "on", boolean, "Has no effect."),
	variable("extra_float_digits", "1", floatDigits, "Floats are written with the fewest digits that read back exactly."),
	variable("idle_in_transaction_session_timeout", "0", duration, "How long a session may wait for its client within a transaction; 0 is for ever."),
	variable("idle_session_timeout", "0", duration, "How long a session may wait for its client outside a transaction; 0 is for ever."),
	constant("in_hot_standby", "off", boolean, "Whether the server is a standby.").told(),
	constant("integer_datetimes", "on", boolean, "Whether times are integers.").told(),
	pinned("IntervalStyle", "postgres", oneOf("postgres", "postgres_verbose", "sql_standard", "iso_8601"), "How intervals are written.").told(),
	constant("is_superuser", "off", boolean, "Whether the current role is a superuser.").told(),
	variable("jit", "off", boolean, "Has no effect."),
	constant("lc_collate", "C", anyText, "Text sorts by its bytes."),
	constant("lc_ctype", "C.UTF-8", anyText, "Letters have the cases that Unicode gives them."),
	variable("lc_messages", "C", anyText, "Has no effect: messages are in English."),
	pinned("lc_monetary", "C", anyText, "The locale of amounts of money."),
	pinned("lc_numeric", "C", anyText, "The locale of numbers."),
	pinned("lc_time", "C", anyText, "The locale of dates and times."),
	variable("lock_timeout", "0", duration, "Has no effect: there are no locks to wait for."),
	constant("max_connections", "0", wholeNumber(0, 0), "The most sessions at once."),
	constant("max_function_args", "100", wholeNumber(0, 0), "The arguments that a tool may count on passing to a function."),
	constant("max_identifier_length", "63", wholeNumber(0, 0), "The bytes to which a name is cut."),
	constant("max_index_keys", "32", wholeNumber(0, 0), "The most columns of an index."),
	constant("max_prepared_transactions", "0", wholeNumber(0, 0), "There is no two-phase commit."),
	pinned("password_encryption", "scram-sha-256", oneOf("scram-sha-256", "md5"), "How passwords are stored."),
	variable("hw_max_age", "0", duration, "How old a state of the server schema hw may show, rather than wait for an epoch to end."),
	variable(queryMemory, "0", memory, "The memory that one query may hold. Only a superuser may raise it."),
	variable(roleSetting, "none", anyText, "The current role, if it is not the session's."),
	variable("row_security", "on", boolean, "Has no effect: there are no row policies."),
	variable("search_path", `"$user", public`, anyText, "The schemas in which names are looked for."),
	constant("server_encoding", "UTF8", anyText, "The encoding of stored text.").told(),
	constant("server_version", "15.0", anyText, "The version of PostgreSQL whose language and catalogs these are.").told(),
	constant("server_version_num", "150000", wholeNumber(0, 0), "That version as a number."),
	variable(sessionAuthorization, Name, anyText, "The session's role.").told(),
	variable(dialectSetting, "postgres", oneOf("postgres", "mysql"), "The SQL that the session speaks.").told(),
	pinned("ssl_renegotiation_limit", "0", wholeNumber(0, math.MaxInt32), "TLS is never renegotiated."),
	pinned("standard_conforming_strings", "on", boolean, "Whether a backslash in a string is an ordinary character.").told(),
	variable("statement_timeout", "0", duration, "How long a statement may take; 0 is for ever."),
	variable("synchronize_seqscans", "off", boolean, "Has no effect: every scan starts at the first row."),
	variable("synchronous_commit", "on", oneOf("on", "off", "local", "remote_write", "remote_apply"), "Has no effect: every commit is synced."),
	variable("TimeZone", "UTC", timeZone, "The zone in which times are read and written.").told(),
	variable(transactionDeferrable, "", boolean, "Has no effect."),
	variable(transactionIsolation, "", isolationLevels, "The isolation level of this transaction. Those below repeatable read get that."),
	variable(transactionReadOnly, "", boolean, "Whether this transaction only reads."),
	variable("work_mem", "4096", memory, "Has no effect: query_memory is the limit."),
}

var settingsByName = func() map[string]*setting {
	byName := map[string]*setting{}
	for _, s := range knownSettings {
		byName[strings.ToLower(s.name)] = s
	}
	return byName
}()

// findSetting also takes any name with a dot, as applications use for variables of their own.
func findSetting(name string) (*setting, error) {
	name = strings.ToLower(name)
	if known := settingsByName[name]; known != nil {
		return known, nil
	}
	if prefix, rest, _ := strings.Cut(name, "."); prefix != "" && rest != "" {
		return variable(name, "", anyText, ""), nil
	}
	return nil, unknownSetting(name)
}

func unknownSetting(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name).WithHint("SHOW ALL lists the settings.")
}

// accept returns the value to keep for what a client wrote.
func (s *setting) accept(text string) (string, error) {
	if s.fixed {
		return "", sqlerr.New(sqlerr.CannotChangeSetting, "parameter %q cannot be changed", s.name)
	}
	value, err := s.form.read(text)
	switch {
	case errors.Is(err, errInvalidSetting):
		return "", sqlerr.Invalid("invalid value for parameter %q: %q", s.name, text).WithHint("It takes %s.", s.form.wanted)
	case errors.Is(err, errUnsupportedSetting), err == nil && s.only && value != s.initial:
		return "", sqlerr.Unsupported(s.name+" = "+strconv.Quote(text), "Leave it at "+strconv.Quote(s.initial)+".")
	}
	return value, err
}

func (s *setting) unit() string {
	if len(s.form.units) == 0 {
		return ""
	}
	return s.form.units[0].name
}
