// Package flink registers the engine "flink". It compiles a query to Flink SQL that keeps PostgreSQL's
// meaning, and runs that on a session cluster through the JobManager's REST API. It is not offered as a Go API.
package flink

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/engines/exchange"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func init() { engines.Register("flink", newEngine) }

type engine struct {
	manager
	host     connectors.Host
	exchange exchange.Place
	// state is where the cluster keeps plans, checkpoints and savepoints, if that is not the exchange.
	state string
}

func newEngine(host connectors.Host, given *options.Reader) (_ engines.Remote, err error) {
	e := &engine{host: host, state: strings.TrimSuffix(given.String("state", ""), "/")}
	address, place := given.Required("url"), given.Required("exchange")
	if err := given.Err(); err != nil {
		return nil, err
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return nil, sqlerr.Invalid(`option "url" must be the JobManager's address, such as 'http://localhost:8081', without a password`)
	}
	e.url = strings.TrimSuffix(u.String(), "/")
	if e.exchange, err = exchange.Parse(host, place); err != nil {
		return nil, err
	}
	if (e.state == "") == (e.exchange.Folder == "") {
		return nil, sqlerr.Invalid(`option "state" goes with an exchange in Kafka, and only with that`).
			WithHint("It is where Flink keeps checkpoints, such as 's3://bucket/headwater'. An exchange that is a folder holds them itself.")
	}
	return e, nil
}

// stateOf returns the place of a job's plan, checkpoints and savepoints.
func (e *engine) stateOf(uid string) string {
	return cmp.Or(e.state, "file://"+e.exchange.Folder) + "/" + uid + "/state"
}

func (e *engine) Probe(ctx context.Context) (engines.Slots, error) {
	var overview struct {
		All     int    `json:"slots-total"`
		Free    int    `json:"slots-available"`
		Version string `json:"flink-version"`
	}
	err := e.get(ctx, "/overview", &overview)
	if err == nil && overview.Version == "" {
		err = e.notFlink()
	}
	return engines.Slots{All: overview.All, Free: overview.Free}, err
}
