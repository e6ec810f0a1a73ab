package demo

import (
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/internal/server"
)

// site is the demo's nodes, and the links that put them at a distance.
type site struct {
	server  *server.Server
	dir     string
	started []io.Closer
}

func (s *site) start() error {
	err := s.joinFog()
	if errors.Is(err, syscall.EADDRINUSE) {
		err = s.joinFog()
	}
	if err != nil {
		return err
	}
	for i, trip := range gatewayTrips {
		if err := s.join(edge.Config{Name: fmt.Sprint("gateway-", i+1), Labels: map[string]string{"role": "gateway"}}, trip); err != nil {
			return err
		}
	}
	return nil
}

// joinFog starts the fog node. That must say where its link begins before it listens, so it is given a
// port that has just been free, and that another socket may take meanwhile.
func (s *site) joinFog() error {
	free, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	fog := edge.Config{Name: "fog-1", Listen: free.Addr().String()}
	fog.Advertise, err = s.link(fog.Listen, gatewaysFogTrip)
	if err := errors.Join(err, free.Close()); err != nil {
		return err
	}
	return s.join(fog, fogTrip)
}

// link returns an address that leads to another after a delay.
func (s *site) link(to string, trip time.Duration) (string, error) {
	l, err := net.Listen("tcp", anyPort)
	if err != nil {
		return "", err
	}
	s.started = append(s.started, l)
	go relay(l, to, trip/2)
	return l.Addr().String(), nil
}

func (s *site) join(c edge.Config, trip time.Duration) (err error) {
	if c.Server, err = s.link(s.server.Cluster.String(), trip); err != nil {
		return err
	}
	c.Token, c.DataDir = s.server.JoinToken, filepath.Join(s.dir, c.Name)
	node, err := edge.Start(c)
	if err == nil {
		s.started = append(s.started, node)
	}
	return err
}

func (s *site) close() (err error) {
	for _, part := range slices.Backward(s.started) {
		err = errors.Join(err, part.Close())
	}
	return err
}
