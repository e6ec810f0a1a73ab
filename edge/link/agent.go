package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headwater-sql/headwater/edge/relay"
	"github.com/headwater-sql/headwater/edge/trust"
	"github.com/headwater-sql/headwater/internal/backoff"
	"github.com/headwater-sql/headwater/internal/flow"
)

const firstRedial, longestRedial = 50 * time.Millisecond, 2 * time.Second

// AgentConfig says who a node is and where it belongs.
type AgentConfig struct {
	// Node needs no Identity.
	Node flow.Node
	// Token is needed only to enrol.
	Server, Token string
	// Listener makes the node a fog node. The agent closes it.
	Listener net.Listener
	// From, unless it is nil, is the address from which the node dials.
	From net.IP
	Log  *slog.Logger
}

// Agent is a node's end of its links.
type Agent struct {
	config      AgentConfig
	runtime     *flow.Runtime
	credentials *trust.Credentials
	station     *relay.Station
	neighbours  *neighbours
	speaks      versions
	// line is nil while the server is away.
	line atomic.Pointer[line]
}

// NewAgent reads the node's credentials.
func NewAgent(runtime *flow.Runtime, config AgentConfig) (a *Agent, err error) {
	a = &Agent{config: config, runtime: runtime, speaks: ourVersions}
	if a.credentials, err = trust.OpenCredentials(runtime); err != nil {
		return nil, err
	}
	if !a.credentials.Enrolled() && config.Token == "" {
		return nil, errors.New("the node has not joined a server yet, so it needs the join token")
	}
	a.config.Node.Identity = a.credentials.Identity()
	a.neighbours = &neighbours{agent: a, known: map[relay.Peer]*neighbour{}}
	a.station = relay.NewStation(runtime, relay.Peer{Name: config.Node.Name, Identity: a.config.Node.Identity}, a.carry, a.failed)
	return a, nil
}

// Connected reports whether the node has a line to the server.
func (a *Agent) Connected() bool { return a.line.Load() != nil }

// Run keeps the node connected until ctx ends or the server refuses it.
func (a *Agent) Run(ctx context.Context) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	defer a.station.Close()
	if l := a.config.Listener; l != nil {
		server := newServer(a.credentials.Listening(), map[method]handler{
			ping:  a.fromNode(func(grpc.ServerStream) error { return nil }),
			carry: a.fromNode(func(stream grpc.ServerStream) error { return serveCarry(a.station, stream) }),
		})
		defer server.Stop()
		serving.Go(func() {
			if err := serve(server, l); err != nil {
				a.config.Log.Error("no longer listening", "address", l.Addr(), "cause", err)
			}
		})
	}
	return a.keepDialling(ctx)
}

// fromNode lets only the nodes of the same server through.
func (a *Agent) fromNode(handle handler) handler {
	return func(stream grpc.ServerStream) error {
		if _, certificate := session(stream.Context()); !a.credentials.Knows(certificate) {
			return refuse(errors.New("this is an edge node, and takes only the nodes of its own server"))
		}
		return handle(stream)
	}
}

func (a *Agent) keepDialling(ctx context.Context) error {
	complaint, expired := "", false
	for pauses := (backoff.Pauses{First: firstRedial, Longest: longestRedial}); ; {
		var err error
		joined := false
		if expired || !a.credentials.Enrolled() {
			err = a.enrol(ctx)
		}
		if err == nil {
			joined, err = a.join(ctx)
		}
		cause := status.Convert(err)
		switch expired = cause.Code() == codes.Unauthenticated; {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // the node is being closed
		case cause.Code() == codes.PermissionDenied:
			return fmt.Errorf("the server at %s refused the node: %s", a.config.Server, cause.Message())
		case joined:
			pauses.Reset()
			complaint = ""
		}
		// Messages that differ only in a port or a time are the same trouble.
		if gist := digits.ReplaceAllString(cause.Message(), ""); gist != complaint {
			complaint = gist
			a.config.Log.Warn("no link to the server; working on and dialling again", "server", a.config.Server, "cause", cause.Message())
		}
		if !pauses.Wait(ctx) {
			return nil
		}
	}
}

var digits = regexp.MustCompile(`\d+`)

func (a *Agent) dial(address, identity string) (*grpc.ClientConn, error) {
	return newClient(address, a.credentials.Dialling(identity), a.config.From)
}

// carry implements relay.Dial.
func (a *Agent) carry(ctx context.Context, to relay.Peer, attach relay.Attach) (relay.Stream, error) {
	var conn *grpc.ClientConn
	if to.Name != "" {
		conn = a.neighbours.conn(to)
	} else if l := a.line.Load(); l != nil {
		conn = l.conn
	}
	if conn == nil {
		return nil, errors.New("there is no connection")
	}
	stream, err := carry.open(ctx, conn, a.speaks)
	if err != nil {
		return nil, errors.New(status.Convert(err).Message())
	}
	_ = stream.SendMsg(&message{Attach: &attach}) // if that fails, receiving says why
	return frames{stream}, nil
}

// failed tells the server that a task or route has given up.
func (a *Agent) failed(generation uint64, cause error) {
	_, link := errors.AsType[*relay.LinkError](cause)
	if l := a.line.Load(); l != nil {
		go func() {
			_ = l.send(&message{Failure: &failure{Generation: generation, Error: cause.Error(), Link: link}})
		}() // or else the line ends, which says as much
	}
}
