package child

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These lie below the ports that the system hands out, so no other socket is given one by chance.
const lowestPort, portCount = 12000, 18000

// claims tell other test processes which ports are ours. Each is the UDP port of the same number,
// which leaves the TCP port to the server.
var claims struct {
	sync.Mutex
	held []net.PacketConn
}

// Port returns a free TCP port on loopback that no other test will get while this process lives.
// A server can thus be told its port beforehand, and has it again after a restart.
func Port() int {
	claims.Lock()
	defer claims.Unlock()
	var err error
	for range 100 {
		port := lowestPort + rand.IntN(portCount)
		if err = claim(loopback(port)); err == nil {
			return port
		}
	}
	panic(fmt.Errorf("found no free port: %w", err))
}

// Address returns a new [Port] with its host.
func Address() string { return loopback(Port()) }

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func claim(address string) error {
	mark, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	claims.held = append(claims.held, mark)
	l, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return l.Close()
}
