package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/headwater-sql/headwater/internal/server"
)

// request takes headers in pairs, and returns the status, the headers and the body.
func (s *site) request(method, path, body string, headers ...string) (int, http.Header, string) {
	s.Helper()
	req, err := http.NewRequestWithContext(s.Context(), method, s.WebURL()+path, strings.NewReader(body))
	s.check(err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host, req.Close = cmp.Or(req.Header.Get("Host"), req.Host), true
	resp, err := http.DefaultClient.Do(req)
	s.check(err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	s.check(err)
	return resp.StatusCode, resp.Header, string(answer)
}

func (s *site) push(source, rows string) {
	s.Helper()
	if status, _, answer := s.request(http.MethodPost, "/push/"+url.PathEscape(source), rows); status != http.StatusOK {
		s.Fatalf("pushing: %d %s", status, answer)
	}
}

func TestForeignRequestsAreRefused(t *testing.T) {
	s := newSite(t, server.Config{HTTPHosts: []string{"DB.example"}})
	for _, c := range []struct {
		allowed bool
		headers []string
	}{
		{true, nil},
		{true, []string{"Host", "localhost:5455"}},
		{true, []string{"Host", "[::1]:5455"}},
		{true, []string{"Host", "192.0.2.7:5455"}},
		{true, []string{"Host", "db.example.:443"}},
		{true, []string{"Origin", s.WebURL(), "Sec-Fetch-Site", "same-origin"}},
		{false, []string{"Host", "rebound.example:5455"}},
		{false, []string{"Host", "rebound.example", "Origin", "http://rebound.example"}},
		{false, []string{"Host", "127.0.0.1.rebound.example"}},
		{false, []string{"Host", "more.db.example"}},
		{false, []string{"Origin", "http://127.0.0.1:1"}},
		{false, []string{"Origin", "null"}},
		{false, []string{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script"}},
		{false, []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "iframe"}},
	} {
		for _, path := range []string{"/", "/assets/main.js", "/sql", "/metrics", "/push/s"} {
			if status, _, _ := s.request(http.MethodGet, path, "", c.headers...); (status != http.StatusForbidden) != c.allowed {
				t.Errorf("%s with %q: status %d", path, c.headers, status)
			}
		}
		if status, _, _ := s.request(http.MethodGet, "/readyz", "", c.headers...); status != http.StatusOK {
			t.Errorf("a probe with %q: status %d", c.headers, status)
		}
	}
	status, header, _ := s.request(http.MethodGet, "/", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	if policy := header.Get("Content-Security-Policy"); status != http.StatusOK || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("following a link: status %d, policy %q", status, policy)
	}
	// A proxy on loopback does not pass on the trust in loopback.
	s.dial(`{"user": "headwater"}`, "db.example").hear(`"code":"28P01"`)
}

// socket speaks what the console's pages do.
type socket struct {
	*site
	*websocket.Conn
}

func (s *site) dial(login, host string) socket {
	s.Helper()
	conn, _, err := websocket.Dial(s.Context(), s.WebURL()+"/sql", &websocket.DialOptions{Host: host}) //nolint:bodyclose // Dial sees to it
	s.check(err)
	s.Cleanup(func() { conn.CloseNow() })
	conn.SetReadLimit(-1)
	c := socket{s, conn}
	c.say(login)
	return c
}

func (c socket) say(message string) {
	c.Helper()
	c.check(c.Write(c.Context(), websocket.MessageText, []byte(message)))
}

// hear reads until some text has come, and returns the events up to then. The end of the socket is the event "closed".
func (c socket) hear(want string) string {
	c.Helper()
	ctx, stop := context.WithTimeout(c.Context(), patience)
	defer stop()
	var heard strings.Builder
	for {
		_, message, err := c.Read(ctx)
		if err != nil && ctx.Err() == nil {
			message = []byte("closed")
		} else if err == nil && !json.Valid(message) {
			c.Fatalf("this is not JSON: %s", message)
		}
		heard.Write(message)
		_ = c.Write(ctx, websocket.MessageText, []byte(`{"more": true}`)) // the server may have hung up
		if strings.Contains(string(message), want) {
			return heard.String()
		}
		if err != nil {
			c.Fatalf("%v before %s, after %.2000s", err, want, heard.String())
		}
	}
}

// ask runs a query, and demands some text in its events.
func (c socket) ask(query string, wants ...string) string {
	c.Helper()
	c.say(`{"query": ` + quoted(query) + `}`)
	heard := c.hear(`"ready"`)
	for _, want := range wants {
		if !strings.Contains(heard, want) {
			c.Errorf("%s gave no %s in %.2000s", query, want, heard)
		}
	}
	return heard
}

func (s *site) session(login string) socket {
	s.Helper()
	c := s.dial(login, "")
	c.hear(`"ready"`)
	return c
}

func TestSessionsAreThoseOfTheirRole(t *testing.T) {
	s := newSite(t, server.Config{Password: "first", MaxConnections: 2})
	s.sql(`CREATE ROLE ann LOGIN PASSWORD 'second'; CREATE ROLE bob PASSWORD 'third';
		CREATE TABLE t (x float8); CREATE MODEL m AS SELECT train('linear_regression', x, label => x) FROM t; GRANT SELECT ON m TO ann;
		INSERT INTO t VALUES (42)`)
	for login, code := range map[string]string{
		`{"user": "headwater"}`:                "28P01",
		`{"user": "ann", "password": "first"}`: "28P01",
		`{"user": "bob", "password": "third"}`: "28000",
		`{"user": "ann", "password": "second", "settings": {"session_authorization": "headwater"}}`: "42501",
	} {
		if heard := s.dial(login, "").hear("closed"); !strings.Contains(heard, code) || strings.Contains(heard, "ready") {
			t.Errorf("%s: %s, want %s", login, heard, code)
		}
	}
	const ann = `{"user": "ann", "password": "second", "settings": {"user": "headwater"}}`
	c := s.session(ann)
	c.ask("SELECT current_user", `["ann"]`)
	c.ask("SELECT feature, latest FROM hw.model_features", `["x",null]`)
	s.await("SELECT latest = '42' FROM hw.model_features")
	s.dial(ann, "").hear(`"code":"53300"`)
	s.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'ann' AND client_addr = '127.0.0.1'")
	c.hear(`"code":"57P01"`)
	c.hear("closed")
}

func TestResultsAreBoundedAndCanBeCancelled(t *testing.T) {
	s := newSite(t, server.Config{})
	const login, sessions = `{"user": "headwater"}`, "FROM pg_stat_activity WHERE application_name = 'Headwater console'"
	c := s.session(login)
	if rows := strings.Count(c.ask("SELECT generate_series(1, 50001)", `"cut":true`, `"SELECT 50001"`), `"row"`); rows != 50_000 {
		t.Errorf("%d rows came", rows)
	}
	if heard := c.ask("SELECT 'x' || repeat('é', 100000)", `é…"`); len(heard) > 70_000 {
		t.Errorf("a long value came as %d bytes", len(heard))
	}
	c.ask("CREATE TABLE t (n int)")
	c.ask("COPY t FROM STDIN", "has no data to send")
	c.ask("COPY (SELECT 1) TO STDOUT", `["1\n"]`)
	c.ask("SELECT", `"row":[]`)

	c.say(`{"query": "SUBSCRIBE TO t"}`)
	c.hear(`"live":true`)
	c.say(`{"cancel": true}`)
	if heard := c.hear(`"ready"`); !strings.Contains(heard, "57014") {
		t.Errorf("cancelling gave %s", heard)
	}

	// A page that goes away, or breaks the rules, takes its session and its statement along.
	c.say(`{"query": "SUBSCRIBE TO (SELECT count(*) FROM t)"}`)
	c.hear(`"row"`)
	c.CloseNow()
	for _, messages := range [][]string{{"nonsense"}, {"{}"}, {`{"query": "\u0000"}`}, {`{"query": "SUBSCRIBE TO t"}`, `{"query": "SELECT 1"}`}} {
		c := s.session(login)
		for _, message := range messages {
			c.say(message)
		}
		c.hear("closed")
	}
	s.await("SELECT count(*) = 0 " + sessions)
}

// The pages set hw_max_age, so that all queries of a refresh wait for one epoch.
func TestSchemaHwMayBeAsOldAsASessionAllows(t *testing.T) {
	s := newSite(t, server.Config{})
	s.sql("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW v AS SELECT n FROM t")
	const rows = "SELECT rows FROM hw.views"
	c := s.session(`{"user": "headwater", "settings": {"hw_max_age": "1h"}}`)
	c.ask(rows, `["0"]`)
	s.sql("INSERT INTO t VALUES (1)")
	c.ask(rows, `["0"]`)
	c.ask("SET hw_max_age = '1h'; "+rows, `["1"]`)
	s.sql("INSERT INTO t VALUES (2)")
	c.ask(rows, `["1"]`)
	c.ask("SET hw_max_age = 0; "+rows, `["2"]`)
}
