// Package edge runs a Headwater edge node inside a Go program.
//
// A node joins a server, reads its own share of the sources that select it by label, and runs
// what the server assigns: filters, windows, partial aggregates, models and sinks. It syncs what it
// is about to send and keeps that until the server has made it durable, so neither a crash nor
// a broken link loses a row or counts one twice. Without the server it goes on with its last plans.
//
// The program hands rows to a source with a [Writer], and follows a sink with [Subscribe].
// Packages udf, ml and connectors register its own functions, learners and connectors.
//
// This package is offered. Those below it are not.
package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"sync"

	"github.com/headwater-sql/headwater/connectors"
	_ "github.com/headwater-sql/headwater/connectors/builtin"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
)

// Config says who a node is and where it belongs.
type Config struct {
	// Server is the host and port of the server's --cluster address.
	Server string
	// Token is the server's join token. A node needs it to join for the first time, and after an
	// absence in which its certificate has expired.
	Token string
	// Name is unique among the server's nodes, and stays with DataDir.
	Name string
	// DataDir holds the node's key, plans, read positions, state and spool.
	DataDir string
	// Labels decide which sources the node reads, and which sinks it runs.
	Labels map[string]string
	// FileRoots are the folders in which file connectors may work. A relative path
	// starts from the first. The default is the working directory.
	FileRoots []string

	// Listen makes the node a fog node, which merges and joins the rows of others. Advertise is
	// the host and port by which they reach it, if that is not Listen.
	Listen, Advertise string
	// Ephemeral is for a fog node that will not come back, such as a pod. It reads no source, and
	// the server forgets it when it has left, or a minute after it has vanished.
	Ephemeral bool
	// DialFrom is the IP address from which the node dials, if it matters.
	DialFrom string

	// Memory is the bytes that state, epochs and checkpoints may take together. The default is 64 MiB.
	Memory int64
	// Spool is the most bytes that may wait for the server. The default is 1 GiB. When it is full
	// the node stops reading or, with DropWhenFull, reads on and drops what it would send.
	Spool        int64
	DropWhenFull bool

	// Capacity is the rows a second that the node can aggregate, merge or join, for all views
	// together, and LinkCapacity the bytes a second that it can send. Zero means no limit.
	Capacity, LinkCapacity float64
	// Energy, in joules, and Money, in any one currency, are what the planner is to spare.
	Energy, Money Price
	// Log defaults to silence.
	Log *slog.Logger
}

// Price is what a node spends on each row that it works on, and on each byte that it sends.
type Price struct{ PerRow, PerByte float64 }

func (c Config) resources() flow.Resources {
	return flow.Resources{
		Capacity: c.Capacity, LinkCapacity: c.LinkCapacity,
		EnergyPerRow: c.Energy.PerRow, EnergyPerByte: c.Energy.PerByte, PricePerRow: c.Money.PerRow, PricePerByte: c.Money.PerByte,
	}
}

func (c Config) check() error {
	for _, a := range [...]struct{ what, address string }{{"the server's address", c.Server}, {"the address to advertise", cmp.Or(c.Advertise, c.Server)}} {
		if _, _, err := net.SplitHostPort(a.address); err != nil {
			return fmt.Errorf("%s %q is not of the form host:port", a.what, a.address)
		}
	}
	switch {
	case c.DataDir == "":
		return errors.New("a node needs a data directory")
	case c.Advertise != "" && c.Listen == "":
		return errors.New("a node that advertises an address must listen on one")
	case c.Ephemeral && c.Listen == "":
		return errors.New("an ephemeral node works only for others, so it must listen on an address")
	case c.DialFrom != "" && net.ParseIP(c.DialFrom) == nil:
		return fmt.Errorf("the address to dial from, %q, is not an IP address", c.DialFrom)
	case c.Memory < 0 || c.Spool < 0:
		return errors.New("a node's memory and spool cannot be negative")
	}
	return cmp.Or(link.CheckName(c.Name), c.resources().Check())
}

// Node is a running edge node. Its methods are safe for concurrent use.
type Node struct {
	runtime *flow.Runtime
	agent   *link.Agent
	stop    context.CancelFunc
	done    chan struct{}
	close   func() error
}

// Start opens the node's data directory and resumes its work. It does not wait
// for the server, which the node dials for as long as it runs.
func Start(c Config) (_ *Node, err error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	host, err := connectors.NewHost(c.Name, c.DataDir, c.FileRoots)
	if err != nil {
		return nil, err
	}
	n, log := &Node{done: make(chan struct{})}, cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	// With one worker, each group is sent once rather than once for each core.
	n.runtime, err = flow.Open(flow.Config{
		Host: host, Workers: 1, Memory: cmp.Or(c.Memory, 64<<20), OutboxBytes: c.Spool, DropWhenFull: c.DropWhenFull, Log: log,
	})
	if err != nil {
		return nil, err
	}
	if n.agent, err = newAgent(n.runtime, c, log); err != nil {
		return nil, errors.Join(err, n.runtime.Close())
	}
	var ctx context.Context
	ctx, n.stop = context.WithCancel(context.Background())
	var refusal error
	n.close = sync.OnceValue(func() error { return errors.Join(refusal, n.runtime.Close()) })
	go func() {
		<-n.runtime.Done()
		n.stop()
	}()
	go func() {
		defer close(n.done)
		refusal = n.agent.Run(ctx)
	}()
	return n, nil
}

func newAgent(runtime *flow.Runtime, c Config, log *slog.Logger) (_ *link.Agent, err error) {
	config := link.AgentConfig{
		Node:   flow.Node{Name: c.Name, Labels: maps.Clone(c.Labels), Ephemeral: c.Ephemeral, Resources: c.resources()},
		Server: c.Server, Token: c.Token, From: net.ParseIP(c.DialFrom), Log: log,
	}
	if c.Listen != "" {
		if config.Listener, err = net.Listen("tcp", c.Listen); err != nil {
			return nil, err
		}
		config.Node.Address = cmp.Or(c.Advertise, config.Listener.Addr().String())
	}
	agent, err := link.NewAgent(runtime, config)
	if err != nil && config.Listener != nil {
		err = errors.Join(err, config.Listener.Close())
	}
	return agent, err
}

// Connected reports whether the node has a link to the server now.
func (n *Node) Connected() bool { return n.agent.Connected() }

// Sync returns once all rows that have been pushed are on the node's disk.
func (n *Node) Sync(ctx context.Context) error { return n.runtime.Checkpoint(ctx) }

// Leave has the server move a fog node's work for others elsewhere, and returns once that has been
// ordered. Call it before Close. Without it no row is lost either, but some are delayed.
func (n *Node) Leave(ctx context.Context) error { return n.agent.Leave(ctx) }

// Done is closed when the node has stopped. It stops by itself if the server
// refuses it or its disk fails; Close then says which.
func (n *Node) Done() <-chan struct{} { return n.done }

// Close stops the node and saves its place, with every row that has been pushed. What the server
// does not have yet stays in the spool.
func (n *Node) Close() error {
	n.stop()
	<-n.done
	return n.close()
}
