// Package server puts a whole server together: the runtime, the engine and the
// three addresses that it listens on. It is not offered as a Go API.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	_ "github.com/headwater-sql/headwater/connectors/builtin"
	_ "github.com/headwater-sql/headwater/connectors/format/parquet"
	_ "github.com/headwater-sql/headwater/connectors/headwater"
	_ "github.com/headwater-sql/headwater/connectors/postgres"
	"github.com/headwater-sql/headwater/edge/link"
	_ "github.com/headwater-sql/headwater/engines/flink"
	"github.com/headwater-sql/headwater/internal/console"
	"github.com/headwater-sql/headwater/internal/engine"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/offload"
	"github.com/headwater-sql/headwater/internal/steer"
	"github.com/headwater-sql/headwater/internal/tune"
	"github.com/headwater-sql/headwater/pgwire"
	"github.com/headwater-sql/headwater/sql/parser"
)

// Config configures a server.
type Config struct {
	flow.Config
	// Listen is for Postgres clients, HTTP for the console, and Cluster for edge
	// nodes. An empty address means any free port on loopback.
	Listen, HTTP, Cluster string
	// HTTPHosts are further names by which HTTP clients may call the server.
	HTTPHosts []string
	// JoinToken admits edge nodes. If it is empty, the server uses a random one
	// that it keeps in the data directory.
	JoinToken string
	// Planner, if it is set, places the nodes' work instead of the server's own.
	Planner link.Planner
	// Fog bounds the number of ephemeral fog nodes that the server asks for.
	Fog steer.Bounds
	// OutgrowAfter is how long the server must lack room before a view with engine = 'auto' leaves it. If it is 0, a minute.
	OutgrowAfter time.Duration
	// Password, unless it is empty, becomes that of the first user.
	Password string
	// TLSCert and TLSKey name PEM files. They are read again when they change.
	TLSCert, TLSKey string
	// MaxConnections is the most sessions at once. If it is 0, there may be 1,000.
	MaxConnections int
	// QueryMemory is the bytes that one query may hold. If it is 0, the engine chooses.
	QueryMemory int64
	// WriteTimeout is how long a client may leave its replies unread. If it is 0, a minute.
	WriteTimeout time.Duration
	// ShutdownGrace is how long Close lets running statements and pushes go on.
	ShutdownGrace time.Duration
}

// Server is a running server.
type Server struct {
	// SQL, HTTP and Cluster are the addresses in use.
	SQL, HTTP, Cluster net.Addr
	JoinToken          string

	scheme  string
	runtime *flow.Runtime
	close   func() error
}

// Start recovers the data directory and begins to serve.
func Start(c Config) (_ *Server, err error) {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	cert, err := loadCertificate(c.TLSCert, c.TLSKey, c.Log)
	if err != nil {
		return nil, err
	}
	// Whether the catalog holds a password is known only after recovery.
	web := newWeb(cert, c.Log)
	if err := web.listen(c.HTTP, c.Password != ""); err != nil && !errors.Is(err, errUnguarded) {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, web.close(context.Background()))
		}
	}()
	var warm sync.WaitGroup
	warm.Go(parser.Warm)
	runtime, err := flow.Open(c.Config)
	if err != nil {
		return nil, err
	}
	warm.Wait()
	defer func() {
		if err != nil {
			err = errors.Join(err, runtime.Close())
		}
	}()
	token := c.JoinToken
	if token == "" {
		if token, err = storedSecret(c.Host.DataDir, TokenFile); err != nil {
			return nil, err
		}
	}
	mockKey, err := storedSecret(c.Host.DataDir, mockKeyFile)
	if err != nil {
		return nil, err
	}
	steering := steer.New(runtime.Decide)
	steering.Bound(c.Fog)
	hub, err := link.NewHub(runtime, link.HubConfig{Token: token, Planner: cmp.Or[link.Planner](c.Planner, steering), Log: c.Log})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			hub.Close()
		}
	}()
	jobs, err := offload.Start(runtime, c.Host, c.Log)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			jobs.Close()
		}
	}()
	c.MaxConnections = cmp.Or(c.MaxConnections, pgwire.DefaultConnections)
	tuner := tune.New(runtime.Decide)
	tuner.OutgrowAfter = cmp.Or(c.OutgrowAfter, tuner.OutgrowAfter)
	db, err := engine.New(engine.Config{
		Runtime: runtime, Hub: hub, Steering: steering, Tuner: tuner, Jobs: jobs, Host: c.Host,
		Password: c.Password, QueryMemory: c.QueryMemory, MaxConnections: c.MaxConnections,
	})
	if err != nil {
		return nil, err
	}
	if err := web.listen(c.HTTP, db.Guarded()); err != nil {
		return nil, err
	}
	clients, err := listen("--listen", c.Listen, db.Guarded())
	if err != nil {
		return nil, err
	}
	nodes, err := listen("--cluster", c.Cluster, true)
	if err != nil {
		return nil, errors.Join(err, clients.Close())
	}
	wire := pgwire.NewServer(db, c.Log)
	wire.Limits.Connections, wire.MockKey = c.MaxConnections, []byte(mockKey)
	wire.Limits.WriteTimeout = cmp.Or(c.WriteTimeout, wire.Limits.WriteTimeout)
	if cert != nil {
		wire.Certificate = cert.get
	} else if !onLoopback(clients) {
		c.Log.Warn("queries and their results cross the network unencrypted; set --tls-cert and --tls-key")
	}
	handler := console.Handler(console.Config{Engine: db, Wire: wire, Hosts: c.HTTPHosts, Certificate: wire.Certificate, Log: c.Log})

	var serving sync.WaitGroup
	serving.Go(func() { serve(wire.Serve, clients, c.Log) })
	serving.Go(func() { serve(hub.Serve, nodes, c.Log) })
	tuning, stopTuning := context.WithCancel(context.Background())
	serving.Go(func() { tuner.Run(tuning, runtime, hub) })
	serving.Go(func() { db.KeepHistory(tuning) })
	serving.Go(func() { db.KeepMoving(tuning) })
	web.ready.Store(&service{handler, runtime.Done()})
	s := &Server{SQL: clients.Addr(), HTTP: web.address, Cluster: nodes.Addr(), JoinToken: token, scheme: web.scheme, runtime: runtime}
	s.close = sync.OnceValue(func() error {
		grace, end := context.WithTimeout(context.Background(), c.ShutdownGrace)
		defer end()
		web.stopping.Store(true)
		wire.Drain(grace)
		err := web.close(grace)
		defer runtime.StopSoon().Stop() // a session may be waiting for an epoch
		err = errors.Join(err, wire.Close())
		stopTuning()
		jobs.Close()
		hub.Close()
		serving.Wait()
		return errors.Join(err, runtime.Close())
	})
	return s, nil
}

var errUnguarded = errors.New("no password guards this address, so it must be on loopback, such as 127.0.0.1; or set --password-file")

// listen binds the address of a flag, which must be on loopback unless a secret guards it.
func listen(flag, address string, guarded bool) (l net.Listener, err error) {
	resolved, err := net.ResolveTCPAddr("tcp", cmp.Or(address, "127.0.0.1:0"))
	if err == nil && !guarded && !resolved.IP.IsLoopback() {
		err = errUnguarded
	}
	if err == nil {
		l, err = net.ListenTCP("tcp", resolved)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", flag, address, err)
	}
	return l, nil
}

func serve(accept func(net.Listener) error, l net.Listener, log *slog.Logger) {
	if err := accept(l); err != nil && !errors.Is(err, http.ErrServerClosed) {
		log.Error("no longer listening", "address", l.Addr().String(), "cause", err)
	}
}

func onLoopback(l net.Listener) bool { return l.Addr().(*net.TCPAddr).IP.IsLoopback() }

// WebURL returns where the HTTP address is to be found, without a path.
func (s *Server) WebURL() string { return fmt.Sprintf("%s://%s", s.scheme, s.HTTP) }

// URL returns the connection string for psql and drivers.
func (s *Server) URL() string { return fmt.Sprintf("postgres://%s@%s/%[1]s", engine.Name, s.SQL) }

// Done is closed if the server stops by itself. Close then says why.
func (s *Server) Done() <-chan struct{} { return s.runtime.Done() }

// Close lets running statements finish within Config.ShutdownGrace, ends all connections, takes a last checkpoint and stops.
func (s *Server) Close() error { return s.close() }
