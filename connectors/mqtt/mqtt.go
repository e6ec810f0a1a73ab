// Package mqtt registers the source and the sink "mqtt". They speak MQTT 5 at QoS 1, and
// so pass each message at least once. The package is not offered as a Go API.
package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/eclipse/paho.golang/packets"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/tlsoptions"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func init() {
	connectors.RegisterSource("mqtt", newSource)
	connectors.RegisterSink("mqtt", newSink)
}

// maxString is the most bytes in a topic, a name or a password.
const maxString = 65535

// errBadURL does not show the URL, which may hold a password.
var errBadURL = sqlerr.Invalid(`option "url" must be mqtt://host:port or mqtts://host:port`)

// endpoint is a broker, and who connects to it.
type endpoint struct {
	address            string
	tls                *tls.Config // nil for plain TCP
	username, password string
	clientID           string
	// chosenID is set if the user gave clientID. The broker may then allow no other.
	chosenID bool
}

// readEndpoint reads the options that sources and sinks share. The reader's own error
// comes before the one that it returns.
func readEndpoint(c connectors.Config) (e endpoint, err error) {
	r := c.Options
	location := r.Required("url")
	e.username, e.password = r.String("username", ""), r.String("password", "")
	if e.clientID, e.chosenID = r.Lookup("client_id"); !e.chosenID {
		e.clientID = "headwater-" + c.UID
	}
	if c.Host.Node != "" {
		e.clientID += "-" + c.Host.Node
	}
	if e.tls, err = tlsoptions.Read(r, ""); err != nil {
		return e, err
	}
	if e.clientID == "" || !isString(e.clientID) || !isString(e.username) || len(e.password) > maxString {
		return e, sqlerr.Invalid(`options "client_id", "username" and "password" must be plain text of 1 to %d bytes`, maxString)
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "mqtt" && u.Scheme != "mqtts" || u.Hostname() == "" || len(u.Path) > 1 || u.RawQuery != "" || u.Fragment != "" {
		return e, errBadURL
	}
	if u.User != nil {
		return e, sqlerr.Invalid(`option "url" must hold no user name or password`).WithHint("Give them as the options username and password.")
	}
	if u.Scheme == "mqtts" && e.tls == nil {
		if !r.Bool("tls", true) {
			return e, sqlerr.Invalid(`option "tls" is false, and the URL asks for TLS`)
		}
		e.tls = tlsoptions.Default()
	}
	port := cmp.Or(u.Port(), "1883")
	if e.tls != nil {
		port = cmp.Or(u.Port(), "8883")
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return e, errBadURL
	}
	e.address = net.JoinHostPort(u.Hostname(), port)
	return e, nil
}

func isString(s string) bool {
	return len(s) <= maxString && utf8.ValidString(s) && !strings.ContainsFunc(s, isForbidden)
}

// isForbidden reports the characters for which a broker may close the connection.
func isForbidden(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r)
}

var digestSeed = maphash.MakeSeed()

// digest serves to recognise a message, within this process.
func digest(topic string, payload []byte) uint64 {
	return maphash.String(digestSeed, topic) + 31*maphash.Bytes(digestSeed, payload)
}

// refusal is a broker's reason code of 0x80 or more.
type refusal struct {
	code byte
	// what was refused, and the broker's own words if it gave any.
	what, reason string
}

func refuse(what string, code byte, p *packets.Properties) error {
	r := &refusal{code: code, what: what}
	if p != nil {
		r.reason = strings.ToValidUTF8(p.ReasonString, "")
	}
	return r
}

// reasons words the codes that a user can act on.
var reasons = map[byte]string{
	0x84: "it does not speak MQTT 5",
	0x85: "the client ID is not valid",
	0x86: "the user name or the password is wrong",
	0x87: "not authorized; check the user name, the password and that user's rights",
	0x88: "it is unavailable",
	0x89: "it is busy",
	0x8A: "the client is banned",
	0x8B: "it is shutting down",
	0x8D: "it heard nothing for too long",
	0x8E: "another client has connected with the same client ID",
	0x8F: "the topic filter is not valid",
	0x90: "the topic is not valid",
	0x95: "a message is too large",
	0x96: "messages come too fast",
	0x97: "a quota is used up",
	0x9A: "it does not keep retained messages",
	0x9B: "it does not offer QoS 1",
	0x9E: "it has no shared subscriptions",
	0xA2: "it has no wildcard subscriptions",
}

func (r *refusal) Error() string {
	reason, known := reasons[r.code]
	if !known {
		reason = fmt.Sprintf("reason code 0x%02X", r.code)
	}
	if r.reason != "" {
		reason += " (" + r.reason + ")"
	}
	return "the broker " + r.what + ": " + reason
}

// explain turns a failure to use the broker into an error for users.
func (e endpoint) explain(ctx context.Context, verb string, err error) error {
	if _, explained := errors.AsType[*sqlerr.Error](err); explained || err == nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	code, cause := sqlerr.ConnectionFailure, err.Error()
	r, refused := errors.AsType[*refusal](err)
	switch {
	case refused && r.code == packets.ConnackBadUsernameOrPassword:
		code = sqlerr.InvalidPassword
	case refused && r.code == packets.ConnackNotAuthorized:
		code = sqlerr.InvalidAuthorization
	case isHangUp(err):
		cause = "the broker closed the connection"
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		cause = "the broker did not answer in time"
	}
	return sqlerr.New(code, "cannot %s MQTT at %s: %s", verb, e.address, cause)
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
