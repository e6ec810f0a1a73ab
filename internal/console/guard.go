package console

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// guard refuses what the pages of other sites could make a browser send.
func (c Config) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch host := hostOf(req.Host); {
		case !c.isOwnHost(host):
			refuse(w, sqlerr.New(sqlerr.InsufficientPrivilege, "this server is not known as %q", host).
				WithHint("Use its IP address, or start it with --http-host %s.", host))
		case isCrossOrigin(req):
			refuse(w, sqlerr.New(sqlerr.InsufficientPrivilege, "requests from pages of another origin are refused"))
		default:
			next.ServeHTTP(w, req)
		}
	})
}

// isOwnHost is false for a name that a stranger may have pointed at this server, to make other
// pages count as its own. Nobody can do that with an IP address, and no browser sends an empty name.
func (c Config) isOwnHost(host string) bool {
	address, _, _ := strings.Cut(host, "%") // without an IPv6 zone
	if host == "" || host == "localhost" || net.ParseIP(address) != nil {
		return true
	}
	if slices.ContainsFunc(c.Hosts, func(name string) bool { return hostOf(name) == host }) {
		return true
	}
	return c.Certificate != nil && c.Certificate().Leaf.VerifyHostname(host) == nil
}

// isCrossOrigin makes one exception: a link from anywhere may open the console.
func isCrossOrigin(req *http.Request) bool {
	if origin := req.Header.Get("Origin"); origin != "" {
		from, err := url.Parse(origin)
		// A page with HTTPS may reach a server without, through a proxy. The reverse is another site.
		if err != nil || from.Host == "" || !strings.EqualFold(from.Host, req.Host) || req.TLS != nil && from.Scheme != "https" {
			return true
		}
	}
	switch req.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return false
	}
	return req.Method != http.MethodGet || req.URL.Path != "/" || req.Header.Get("Sec-Fetch-Dest") != "document"
}
