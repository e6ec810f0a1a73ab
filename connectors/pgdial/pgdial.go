// Package pgdial connects to a server that speaks the Postgres protocol, from the options of a
// source or sink. It is not offered as a Go API.
package pgdial

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/connectors/tlsoptions"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

const connectTimeout = 10 * time.Second

var sslModes = []string{"disable", "prefer", "require", "verify-full"}

// Server is the way to one database. All of it comes from the statement: a setting taken
// from Headwater's own environment or files would lend its credentials to any user.
type Server struct {
	Host, Database string
	Port           uint16
	user, password string
	sslMode        string
	tls            *tls.Config
}

// Read asks for all its options before it judges any. Each outranks its part of the URL, which
// outranks the port and database of defaults.
func Read(r *options.Reader, defaults Server) (Server, error) {
	s, urlErr := parseURL(r.String("url", ""), defaults)
	s.Host, s.Database = r.String("host", s.Host), r.String("database", s.Database)
	s.user, s.password = r.String("user", s.user), r.String("password", s.password)
	s.Port = uint16(r.Int("port", int64(s.Port), 1, 65535))
	s.sslMode = r.Choice("sslmode", s.sslMode, sslModes...)
	var tlsErr error
	s.tls, tlsErr = tlsoptions.Read(r, "")
	if err := cmp.Or(urlErr, tlsErr); err != nil {
		return s, err
	}
	if _, given := r.Lookup("tls"); given && s.tls == nil {
		s.sslMode = cmp.Or(s.sslMode, "disable")
	}
	switch {
	case s.Host == "" || s.user == "" || s.Database == "":
		return s, sqlerr.Invalid(`the options must give a host, a database and a user, in "url" or on their own`).
			WithHint("For example: url = 'postgres://ann@db.example.com/shop'.")
	case strings.ContainsAny(s.Host, `/\,@ `):
		return s, sqlerr.Invalid("the host must be one name or address; sockets in the file system cannot be used")
	case strings.ContainsRune(s.user+s.Database+s.password, 0):
		return s, sqlerr.Invalid("the database, the user and the password cannot hold a zero byte")
	case s.tls != nil && s.sslMode != "" && s.sslMode != "verify-full":
		return s, sqlerr.Invalid("the options that start with tls mean sslmode = 'verify-full', not '%s'", s.sslMode)
	case s.tls != nil:
		s.sslMode = "verify-full"
	}
	return s, nil
}

// parseURL never quotes the URL, which may hold a password.
func parseURL(text string, s Server) (Server, error) {
	if text == "" {
		return s, nil
	}
	bad := sqlerr.Invalid(`option "url" must look like postgres://user:password@host:port/database`).
		WithHint("Write characters such as @, / and # in a password as %%40, %%2F and %%23, or use the option \"password\".")
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Fragment != "" || strings.Contains(u.EscapedPath(), "@") {
		return s, bad
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return s, bad
		}
		s.Port = uint16(port)
	}
	s.Host, s.Database, s.user = u.Hostname(), cmp.Or(strings.TrimPrefix(u.Path, "/"), s.Database), u.User.Username()
	s.password, _ = u.User.Password()
	query, err := url.ParseQuery(u.RawQuery)
	s.sslMode = query.Get("sslmode")
	if query.Del("sslmode"); err != nil || len(query) > 0 || s.sslMode != "" && !slices.Contains(sslModes, s.sslMode) {
		return s, sqlerr.Invalid(`the only parameter that option "url" takes is sslmode, which is one of: %s`, strings.Join(sslModes, ", "))
	}
	return s, nil
}

// Address returns the host and port.
func (s Server) Address() string { return net.JoinHostPort(s.Host, strconv.Itoa(int(s.Port))) }

// blankSettings overrides all that pgconn would take from the environment. It insists on
// parsing some settings, and the true ones are filled in afterwards.
const blankSettings = "host=none port=1 user=none password=none dbname=none connect_timeout=0 target_session_attrs=any " +
	"sslmode=disable sslrootcert='' sslcert='' sslkey='' sslpassword='' sslcertmode=allow sslnegotiation=postgres " +
	"channel_binding=prefer require_auth='' min_protocol_version=3.0 max_protocol_version=3.0"

// Connect opens a session with the given settings.
func (s Server) Connect(ctx context.Context, settings map[string]string) (*pgconn.PgConn, error) {
	c, err := pgconn.ParseConfig(blankSettings)
	if err != nil {
		return nil, err
	}
	c.Host, c.Port, c.Database, c.User, c.Password = s.Host, s.Port, s.Database, s.user, s.password
	c.RuntimeParams = map[string]string{"application_name": "headwater", "client_encoding": "UTF8"}
	maps.Copy(c.RuntimeParams, settings)
	c.ConnectTimeout, c.DialFunc = connectTimeout, new(net.Dialer).DialContext
	if s.sslMode != "disable" {
		c.TLSConfig = cmp.Or(s.tls, tlsoptions.Default()).Clone()
		// As in libpq, only verify-full asks who the server is.
		c.TLSConfig.ServerName, c.TLSConfig.InsecureSkipVerify = s.Host, s.sslMode != "verify-full"
	}
	if s.sslMode == "" || s.sslMode == "prefer" {
		c.Fallbacks = []*pgconn.FallbackConfig{{Host: s.Host, Port: s.Port}}
	}
	return pgconn.ConnectConfig(ctx, c)
}

// Explain turns the failure of an action into an error for users, which keeps the server's own SQLSTATE.
func Explain(ctx context.Context, action string, err error) error {
	if _, explained := errors.AsType[*sqlerr.Error](err); explained || err == nil {
		return err
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	code, cause := sqlerr.ConnectionFailure, strings.Join(strings.Fields(err.Error()), " ")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Classes 08, 28 and 57 would tell a client that its own session is over.
		if class := refusal.Code[:min(2, len(refusal.Code))]; len(refusal.Code) == 5 && class != "08" && class != "28" && class != "57" {
			code = sqlerr.Code(refusal.Code)
		}
		if cause = refusal.Message; refusal.Detail != "" {
			cause += ": " + refusal.Detail
		}
	}
	return sqlerr.New(code, "cannot %s: %s", action, cause)
}
