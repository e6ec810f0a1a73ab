// Package engine runs statements: it keeps each session's settings and
// transaction, has statements planned, and hands the plans to the runtime.
// It is not offered as a Go API.
package engine

import (
	"context"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	_ "github.com/headwater-sql/headwater/connectors/builtin" // for CREATE SOURCE and CREATE SINK
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Name is the name of the one database, and of its one user.
const Name = "headwater"

// Engine is the database that sessions connect to.
type Engine struct {
	runtime *flow.Runtime
	hub     *link.Hub
	host    connectors.Host

	mu sync.Mutex
	// turns has a semaphore for each table. See takeTurn.
	turns map[plan.ID]chan struct{}
}

// New returns an engine over a runtime, which runs on the given host.
func New(runtime *flow.Runtime, hub *link.Hub, host connectors.Host) *Engine {
	return &Engine{runtime: runtime, hub: hub, host: host, turns: map[plan.ID]chan struct{}{}}
}

// Connect implements session.Database.
func (e *Engine) Connect(parameters map[string]string, notify func(session.Notice)) (session.Session, error) {
	if user := parameters["user"]; user != Name {
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "role %q does not exist", user).WithHint("Connect as %s.", Name)
	}
	if database := parameters["database"]; database != "" && database != Name {
		return nil, sqlerr.New(sqlerr.InvalidDatabase, "database %q does not exist", database).WithHint("Connect to %s.", Name)
	}
	s := &sqlSession{Engine: e, notify: notify, settings: defaultSettings()}
	for name, value := range parameters {
		if name == "user" || name == "database" {
			continue
		}
		if err := s.settings.set(name, value); err != nil {
			return nil, err
		}
	}
	s.initial = s.settings.clone()
	return s, nil
}

// longestTurn is how long a statement waits for its turn before it goes ahead anyway.
const longestTurn = 5 * time.Second

// takeTurn queues the updates, deletes and upserts on a table that run outside
// BEGIN. Each then reads what the last one wrote, as in PostgreSQL, instead of
// failing with 40001. Correctness does not rest on it: commits are checked anyway.
func (e *Engine) takeTurn(ctx context.Context, table plan.ID) (release func(), err error) {
	e.mu.Lock()
	turn := e.turns[table]
	if turn == nil {
		turn = make(chan struct{}, 1)
		e.turns[table] = turn
	}
	e.mu.Unlock()
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-time.After(longestTurn):
		return func() {}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
