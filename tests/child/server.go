package child

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Server is a running `headwater serve`, on free ports of loopback. Its warnings go to the standard error.
type Server struct {
	// URL is for Postgres clients, and WebURL for HTTP.
	URL, WebURL string
	Cmd         *exec.Cmd
}

// Cores is Count of those that this process may use, after the first Skip.
type Cores struct{ Skip, Count int }

// Serve starts a server on a data directory, and waits until it is ready. Unless cores is zero, the
// whole process has only those.
func Serve(program, data string, cores Cores, flags ...string) (*Server, error) {
	const anyPort = "127.0.0.1:0"
	cmd := Command(program, "serve", "--data", data, "--listen", anyPort, "--http", anyPort, "--cluster", anyPort, "--log-level", "warn")
	cmd.Args, cmd.Stderr = append(cmd.Args, flags...), os.Stderr
	greeting, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if cores.Count == 0 {
		err = cmd.Start()
	} else {
		err = startOn(cmd, cores)
	}
	if err != nil {
		return nil, err
	}
	s := &Server{Cmd: cmd}
	for lines := bufio.NewScanner(greeting); lines.Scan(); {
		switch words := strings.Fields(lines.Text()); {
		case len(words) == 3 && words[0] == "Connect:":
			s.URL = words[2]
		case len(words) == 2 && words[0] == "Console:":
			s.WebURL = words[1]
			return s, nil
		}
	}
	s.Kill()
	return nil, fmt.Errorf("the server did not start: %s", cmd.ProcessState)
}

// Stop is SIGTERM. It returns when the process has ended, and fails unless that exited with 0.
func (s *Server) Stop() error {
	_ = s.Cmd.Process.Signal(syscall.SIGTERM) // fails only if it has exited
	if err := s.Cmd.Wait(); err != nil {
		return fmt.Errorf("the server: %w", err)
	}
	return nil
}

// Kill is kill -9. It returns when the process has ended, and does nothing if it had.
func (s *Server) Kill() {
	_ = s.Cmd.Process.Kill() // fails only if it has exited
	_ = s.Cmd.Wait()         // ProcessState has the status
}
