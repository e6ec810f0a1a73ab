// Package flinktest gives tests a real Flink cluster on loopback. It is not offered as a Go API.
package flinktest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
	"github.com/headwater-sql/headwater/tests/pgtest"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 5 * time.Minute

// Slots is the number that each task manager has.
const Slots = 8

// Cluster is a session cluster that keeps its addresses over restarts.
type Cluster struct {
	URL string

	t              testing.TB
	java, lib, dir string
	manager        *exec.Cmd
	workers        []*exec.Cmd
	started        int
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start runs a job manager and two task managers until the test ends, from the jars in $FLINK_HOME/lib.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, lib: filepath.Join(os.Getenv("FLINK_HOME"), "lib"), dir: t.TempDir()}
	if jars, _ := filepath.Glob(filepath.Join(c.lib, "flink-dist*.jar")); len(jars) == 0 {
		if os.Getenv("CI") != "" {
			t.Fatal("FLINK_HOME names no Flink, and CI must run every test")
		}
		t.Skip("FLINK_HOME names no Flink")
	}
	c.java = pgtest.Require(t, "java")
	rest := child.Port()
	c.URL = fmt.Sprint("http://127.0.0.1:", rest)
	settings := fmt.Sprintf(`rest.port: %d
jobmanager.rpc.port: %d
io.tmp.dirs: %s
web.tmpdir: %[3]s
taskmanager.numberOfTaskSlots: %d
`, rest, child.Port(), c.dir, Slots) + fixedSettings
	must(t, os.WriteFile(filepath.Join(c.dir, "config.yaml"), []byte(settings), 0o600))
	must(t, os.WriteFile(filepath.Join(c.dir, "log4j2.properties"), []byte(logSettings), 0o600))
	t.Cleanup(c.Kill)
	c.Restart()
	return c
}

const fixedSettings = `rest.bind-address: 127.0.0.1
rest.address: 127.0.0.1
jobmanager.rpc.address: 127.0.0.1
jobmanager.bind-host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
taskmanager.host: 127.0.0.1
web.refresh-interval: 200
web.checkpoints.history: 2
rest.cache.checkpoint-statistics.timeout: 200 ms
metrics.fetcher.update-interval: 1000
heartbeat.interval: 1000
heartbeat.timeout: 120000
pekko.ask.timeout: 120 s
taskmanager.load-balance.mode: SLOTS
taskmanager.cpu.cores: 1
taskmanager.memory.framework.heap.size: 128m
taskmanager.memory.framework.off-heap.size: 128m
taskmanager.memory.task.heap.size: 896m
taskmanager.memory.task.off-heap.size: 0m
taskmanager.memory.network.min: 128m
taskmanager.memory.network.max: 128m
taskmanager.memory.managed.size: 512m
taskmanager.memory.jvm-metaspace.size: 512m
taskmanager.memory.jvm-overhead.min: 256m
taskmanager.memory.jvm-overhead.max: 256m
`

const logSettings = `rootLogger.level = WARN
rootLogger.appenderRef.out.ref = out
appender.out.name = out
appender.out.type = CONSOLE
`

func (c *Cluster) launch(class string) *exec.Cmd {
	// The first tier of the compiler is enough for jobs that are this short, and leaves the cores to them.
	args := []string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=Asia/Kathmandu", "-Dlog4j.configurationFile=" + filepath.Join(c.dir, "log4j2.properties")}
	for _, p := range strings.Fields("lang net io nio text time util util.concurrent util.concurrent.atomic util.concurrent.locks") {
		args = append(args, "--add-opens=java.base/java."+p+"=ALL-UNNAMED")
	}
	cmd := exec.Command(c.java, append(args, "-cp", filepath.Join(c.lib, "*"), "org.apache.flink.runtime."+class, "--configDir", c.dir)...)
	c.started++
	log, err := os.Create(filepath.Join(c.dir, fmt.Sprint(c.started, ".log")))
	must(c.t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.Dir, cmd.SysProcAttr = log, log, c.dir, child.Tied()
	must(c.t, cmd.Start())
	return cmd
}

// Restart starts whatever has been killed, and waits until there are two task managers.
func (c *Cluster) Restart() {
	c.t.Helper()
	if c.manager == nil {
		c.manager = c.launch("entrypoint.StandaloneSessionClusterEntrypoint")
	}
	for len(c.workers) < 2 {
		c.workers = append(c.workers, c.launch("taskexecutor.TaskManagerRunner"))
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		var overview struct{ TaskManagers int }
		if c.get("/overview", &overview) == nil && overview.TaskManagers == 2 {
			return
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(c.dir, fmt.Sprint(c.started, ".log")))
			c.t.Fatalf("Flink did not start:\n%.4000s", log)
		}
	}
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it fails only if the process has ended
	_ = cmd.Wait()
}

// KillTaskManager is kill -9 for one of them.
func (c *Cluster) KillTaskManager() {
	kill(c.workers[0])
	c.workers = c.workers[1:]
}

// Kill is kill -9 for the whole cluster, which then remembers no job.
func (c *Cluster) Kill() {
	if c.manager != nil {
		kill(c.manager)
	}
	for c.manager = nil; len(c.workers) > 0; {
		c.KillTaskManager()
	}
}

func (c *Cluster) get(path string, answer any) error {
	response, err := http.Get(c.URL + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(answer)
}

// Job is what Flink says of one.
type Job struct {
	Name, State string
	Vertices    []Vertex
}

// Vertex is a task of a job.
type Vertex struct {
	Name        string
	Parallelism int
}

// Restores returns how often a job has gone back to a checkpoint.
func (c *Cluster) Restores(id string) int {
	c.t.Helper()
	var checkpoints struct{ Counts struct{ Restored int } }
	must(c.t, c.get("/jobs/"+id+"/checkpoints", &checkpoints))
	return checkpoints.Counts.Restored
}

// Job asks about the job with an ID.
func (c *Cluster) Job(id string) (j Job) {
	c.t.Helper()
	must(c.t, c.get("/jobs/"+id, &j))
	return j
}

// States returns those of all jobs that have a name, in no order.
func (c *Cluster) States(name string) (states []string) {
	c.t.Helper()
	var all struct{ Jobs []Job }
	must(c.t, c.get("/jobs/overview", &all))
	for _, j := range all.Jobs {
		if j.Name == name {
			states = append(states, j.State)
		}
	}
	return states
}
