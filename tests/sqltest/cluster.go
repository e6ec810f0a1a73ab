package sqltest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/server"
)

const (
	mainConnection = "main"
	joinToken      = "sqltest"
	// maxWorkers is where restarts wrap around to one worker.
	maxWorkers = 3
)

// Cluster is a server in this process, with its edge nodes and clients. Its
// methods fail the test if something other than a statement goes wrong.
type Cluster struct {
	t      testing.TB
	config Config
	dir    string
	disk   vfs.FS
	server *server.Server
	// steady holds off the restarts of the configuration.
	steady bool

	nodes         map[string]*node // those that are running
	clients       map[string]*client
	subscriptions map[string]*subscription
	// settings has the time zone and dialect that each connection had when it was last closed.
	settings map[string]map[string]string
}

type node struct {
	*edge.Node
	labels map[string]string
}

// Start runs an empty server until the test ends.
func Start(t testing.TB, config Config) *Cluster {
	t.Helper()
	c := &Cluster{
		t: t, config: config, dir: t.TempDir(), disk: vfs.NewMem(),
		nodes: map[string]*node{}, clients: map[string]*client{}, subscriptions: map[string]*subscription{},
		settings: map[string]map[string]string{},
	}
	c.start()
	t.Cleanup(c.stop)
	return c
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// FileRoot returns the folder for the files of an edge node, or of the server if
// node is empty.
func (c *Cluster) FileRoot(node string) string {
	root := filepath.Join(c.dir, "files", cmp.Or(node, "server"))
	c.check(os.MkdirAll(root, 0o700))
	return root
}

func (c *Cluster) start() {
	c.t.Helper()
	host, err := connectors.NewHost("", filepath.Join(c.dir, "data", "server"), []string{c.FileRoot("")})
	c.check(err)
	c.server, err = server.Start(server.Config{
		JoinToken: joinToken, Planner: c.config.Planner,
		Config: flow.Config{Host: host, Workers: c.config.Workers, BatchRows: c.config.BatchRows, Memory: c.config.Memory, FS: c.disk, Log: c.log()},
	})
	c.check(err)
	for name, n := range c.nodes {
		c.StartNode(name, n.labels)
	}
}

// log shows the server's warnings if the test fails.
func (c *Cluster) log() *slog.Logger {
	return slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (c *Cluster) stop() {
	c.t.Helper()
	for _, s := range c.subscriptions {
		s.close()
	}
	for name, open := range c.clients {
		c.settings[name] = map[string]string{}
		for _, setting := range []string{"TimeZone", "sql_dialect"} {
			c.settings[name][setting] = open.conn.ParameterStatus(setting)
		}
		open.close()
	}
	clear(c.subscriptions)
	clear(c.clients)
	for name, n := range c.nodes {
		if err := n.Close(); err != nil {
			c.t.Errorf("node %s: %v", name, err)
		}
	}
	if c.server != nil {
		if err := c.server.Close(); err != nil {
			c.t.Errorf("server: %v", err)
		}
	}
}

// Restart stops the server and its nodes, and starts them again on their data.
func (c *Cluster) Restart() {
	c.t.Helper()
	c.stop()
	if c.config.Restarts {
		c.config.Workers = c.config.Workers%maxWorkers + 1
	}
	c.start()
}

// NodeConfig returns that of an edge node for this server, until the next restart.
func (c *Cluster) NodeConfig(name string, labels map[string]string) edge.Config {
	config := edge.Config{
		Server: c.server.Cluster.String(), Token: joinToken, Name: name, Labels: labels,
		DataDir: filepath.Join(c.dir, "data", name), FileRoots: []string{c.FileRoot(name)},
	}
	if c.config.Node != nil {
		c.config.Node(&config)
	}
	return config
}

// StartNode starts an edge node, and waits until the server lists it as online.
func (c *Cluster) StartNode(name string, labels map[string]string) {
	c.t.Helper()
	started, err := edge.Start(c.NodeConfig(name, labels))
	c.check(err)
	c.nodes[name] = &node{started, labels}
	c.AwaitNode(name, "online")
}

// StopNode stops an edge node, and waits until the server has noticed.
func (c *Cluster) StopNode(name string) {
	c.t.Helper()
	n := c.nodes[name]
	if n == nil {
		c.t.Fatalf("node %s is not running", name)
	}
	delete(c.nodes, name)
	c.check(n.Close())
	c.AwaitNode(name, "offline")
}

// AwaitNode waits until the server lists a node with a status.
func (c *Cluster) AwaitNode(name, status string) {
	c.t.Helper()
	watcher := dial(c.t, c.URL(), nil, false)
	defer watcher.close()
	query := fmt.Sprintf("SELECT 1 FROM hw.nodes WHERE name = '%s' AND status = '%s'", name, status)
	for deadline := time.Now().Add(patience); len(watcher.exec(c.t, query).Rows) == 0; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("node %s is not %s after %v", name, status, patience)
		}
	}
}

// WriteFile writes a file below the FileRoot of a node, and compresses it if its
// name ends with .gz.
func (c *Cluster) WriteFile(node, name, text string) {
	c.t.Helper()
	path, data := filepath.Join(c.FileRoot(node), name), []byte(text)
	if strings.HasSuffix(name, ".gz") {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(data)
		c.check(cmp.Or(err, w.Close()))
		data = packed.Bytes()
	}
	c.check(os.MkdirAll(filepath.Dir(path), 0o700))
	c.check(os.WriteFile(path, data, 0o600))
}

// output returns the sorted lines of the files that match a pattern: a node's, or for "" the server's.
func (c *Cluster) output(node, pattern string) []string {
	c.t.Helper()
	paths, err := filepath.Glob(filepath.Join(c.FileRoot(node), pattern))
	c.check(err)
	var lines []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		c.check(err)
		for line := range strings.Lines(string(data)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return sorted(lines)
}

// URL is where other clients can connect, until the next restart.
func (c *Cluster) URL() string { return c.server.URL() + "?sslmode=disable" }

// Exec runs one statement on the main connection.
func (c *Cluster) Exec(sql string) Result {
	c.t.Helper()
	return c.exec(mainConnection, sql)
}

// Run runs statements in turn on the main connection, and fails the test at the
// first that gives an error. [Split] finds the statements in a piece of SQL.
func (c *Cluster) Run(statements ...string) []Result {
	c.t.Helper()
	results := make([]Result, len(statements))
	for i, sql := range statements {
		if results[i] = c.Exec(sql); results[i].Err != nil {
			c.t.Fatalf("%s\n%v", sql, results[i].Err)
		}
	}
	return results
}

func (c *Cluster) exec(connection, sql string) Result {
	c.t.Helper()
	if c.clients[connection] == nil {
		settings := map[string]string{"TimeZone": "UTC"}
		maps.Copy(settings, c.settings[connection])
		c.clients[connection] = dial(c.t, c.URL(), settings, c.config.Extended)
	}
	r := c.clients[connection].exec(c.t, sql)
	verb, _, _ := strings.Cut(r.Tag, " ")
	if c.config.Restarts && !c.steady && slices.Contains(changingVerbs, verb) && c.idle() {
		c.Restart()
	}
	return r
}

var changingVerbs = []string{"CREATE", "DROP", "INSERT", "UPDATE", "DELETE", "COMMIT", "FLUSH"}

// idle reports whether a restart would interrupt nothing.
func (c *Cluster) idle() bool {
	for _, open := range c.clients {
		if open.conn.TxStatus() != 'I' {
			return false
		}
	}
	return len(c.subscriptions) == 0
}
