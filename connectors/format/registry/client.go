package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/connectors/tlsoptions"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

const (
	requestTimeout = 10 * time.Second
	// maxSchemaBytes bounds the text of one schema, and maxImports those that it refers to.
	maxSchemaBytes = 1 << 20
	maxImports     = 200
	contentType    = "application/vnd.schemaregistry.v1+json"
)

// The registry's own error codes.
const (
	subjectNotFound = 40401
	schemaNotFound  = 40403
)

// client speaks the REST protocol of Confluent's Schema Registry.
type client struct {
	servers []server
	http    *http.Client
}

// server is one address of a registry. The URL has no credentials, so errors may show it.
type server struct {
	url  string
	user *url.Userinfo
}

// readClient returns nil if the options name no registry.
func readClient(r *options.Reader) (*client, error) {
	list := r.String("registry", "")
	user, password := r.String("registry_user", ""), r.String("registry_password", "")
	tlsConfig, err := tlsoptions.Read(r, "registry_")
	switch {
	case err != nil:
		return nil, err
	case list == "" && (user != "" || password != "" || tlsConfig != nil):
		return nil, sqlerr.Invalid(`options that start with registry_ need the option "registry"`)
	case list == "":
		return nil, nil
	case user == "" && password != "":
		return nil, sqlerr.Invalid(`option "registry_password" needs "registry_user"`)
	}
	c := &client{http: &http.Client{
		Timeout: requestTimeout,
		// Requests are rare, since schemas are cached. They go to the named hosts alone.
		Transport:     &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for address := range strings.SplitSeq(list, ",") {
		u, err := url.Parse(strings.TrimSpace(address))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
			return nil, sqlerr.Invalid(`option "registry" must be an http:// or https:// URL, or several with commas between them`)
		}
		if tlsConfig != nil && u.Scheme != "https" {
			return nil, sqlerr.Invalid(`the options for TLS need a "registry" that starts with https://`)
		}
		s := server{user: u.User}
		if user != "" {
			s.user = url.UserPassword(user, password)
		}
		u.User = nil
		s.url = strings.TrimRight(u.String(), "/")
		c.servers = append(c.servers, s)
	}
	return c, nil
}

// refusal is an answer other than success.
type refusal struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
	status  int
	server  string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the schema registry at %s answered %d %s", r.server, r.status, http.StatusText(r.status))
	if r.Message != "" {
		text += fmt.Sprintf(": %.500s", strings.ToValidUTF8(strings.ReplaceAll(r.Message, "\x00", ""), ""))
	}
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		text += "; check the options registry_user and registry_password"
	}
	return text
}

func refusedWith(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

// entry is what the registry takes and gives about a schema.
type entry struct {
	ID         uint32      `json:"id,omitempty"`
	Schema     string      `json:"schema"`
	Type       string      `json:"schemaType,omitempty"`
	References []reference `json:"references,omitempty"`
}

type reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// call asks each server in turn until one gives an answer that is not its own failure. It
// posts body if there is one.
func (c *client) call(ctx context.Context, path string, body []byte) (e entry, err error) {
	for _, s := range c.servers {
		e, err = c.callServer(ctx, s, path, body)
		if r, ok := errors.AsType[*refusal](err); err == nil || ok && r.status < http.StatusInternalServerError {
			break
		}
	}
	return e, err
}

func (c *client) callServer(ctx context.Context, s server, path string, body []byte) (e entry, err error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return e, err
	}
	req.Header.Set("Accept", contentType+", application/json")
	req.Header.Set("Content-Type", contentType)
	if s.user != nil {
		password, _ := s.user.Password()
		req.SetBasicAuth(s.user.Username(), password)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return e, cmp.Or(ctx.Err(), error(sqlerr.New(sqlerr.ConnectionFailure, "cannot reach the schema registry at %s: %v", s.url, errors.Unwrap(err))))
	}
	defer resp.Body.Close()
	answer := json.NewDecoder(io.LimitReader(resp.Body, 8*maxSchemaBytes))
	if resp.StatusCode != http.StatusOK {
		r := &refusal{status: resp.StatusCode, server: s.url}
		_ = answer.Decode(r) // a proxy in between may send anything
		return e, r
	}
	if err = answer.Decode(&e); err == nil && e.Schema == "" && e.ID == 0 {
		err = errors.New("it holds no schema")
	}
	if err != nil {
		return e, sqlerr.New(sqlerr.ConnectionFailure, "cannot read the answer of the schema registry at %s: %v", s.url, err)
	}
	return e, nil
}

func versionsPath(subject string) string { return "/subjects/" + url.PathEscape(subject) + "/versions" }

// withImports fetches all that a schema refers to.
func (c *client) withImports(ctx context.Context, e entry) (Schema, error) {
	s := Schema{Text: e.Schema}
	seen := map[string]bool{}
	var fetch func([]reference) error
	fetch = func(references []reference) error {
		for _, r := range references {
			if seen[r.Name] {
				continue
			}
			if seen[r.Name] = true; len(seen) > maxImports {
				return sqlerr.New(sqlerr.ProgramLimitExceeded, "a schema refers to more than %d others", maxImports)
			}
			imported, err := c.call(ctx, versionsPath(r.Subject)+"/"+strconv.Itoa(r.Version), nil)
			if err != nil {
				return fmt.Errorf("cannot fetch %q, which a schema refers to: %w", r.Name, err)
			}
			if err := fetch(imported.References); err != nil {
				return err
			}
			s.Imports = append(s.Imports, Import{Name: r.Name, Text: imported.Schema})
		}
		return nil
	}
	err := fetch(e.References)
	return s, err
}
