package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater-sql/headwater/tests/child"
)

// brokerProcess is a Kafka broker with a disk, which can be stopped, killed and started again.
type brokerProcess struct {
	*process
	broker
	t    testing.TB
	data string
}

// The signals that make the broker kill -9 itself: before its next request, or before its next
// commit. kfake ends a transaction in several writes and, unlike Kafka, cannot finish that after
// a crash. So it must not die within a request.
const (
	crashSoon     = syscall.SIGUSR1
	crashAtCommit = syscall.SIGUSR2
)

func startBrokerProcess(t testing.TB) *brokerProcess {
	t.Helper()
	b := &brokerProcess{t: t, broker: broker{address: child.Address()}, data: t.TempDir()}
	b.start()
	return b
}

func (b *brokerProcess) start() {
	b.t.Helper()
	self, err := os.Executable()
	must(b.t, err)
	b.process = launch(b.t, command(self, brokerCommand, b.address, b.data))
	b.awaitOutput("ready")
}

// arm returns once the broker is bound to crash.
func (b *brokerProcess) arm(when syscall.Signal) {
	b.t.Helper()
	must(b.t, b.cmd.Process.Signal(when))
	b.awaitOutput("armed")
}

func (b *brokerProcess) crash() {
	b.t.Helper()
	must(b.t, b.cmd.Process.Signal(crashSoon))
	b.wantExit(-1)
}

const brokerCommand = "serve-kafka"

// The test program is also the broker.
func init() {
	if len(os.Args) != 4 || os.Args[1] != brokerCommand {
		return
	}
	if err := serveBroker(os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveBroker(address, data string) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, crashSoon, crashAtCommit)
	opts := []kfake.Opt{kfake.NumBrokers(1), kfake.DataDir(data), kfake.SeedTopics(partitions, topics...)}
	if err := recoverBroker(opts); err != nil {
		return err
	}
	cluster, err := kfake.NewCluster(append(opts, kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, address) }))...)
	if err != nil {
		return err
	}
	defer cluster.Close()
	die := func(kmsg.Request) (kmsg.Response, error, bool) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	for fmt.Println("ready"); ; fmt.Println("armed") {
		switch <-signals {
		case crashAtCommit:
			cluster.ControlKey(kmsg.EndTxn.Int16(), die)
		case crashSoon:
			cluster.Control(die)
			return askBroker(cluster, func(ctx context.Context, client *kgo.Client) error { return client.Ping(ctx) })
		default:
			return nil
		}
	}
}

// recoverBroker writes, before any client can connect, the markers that Kafka would write
// for transactions that a crash has aborted. kfake leaves them out, and consumers would then
// take the producer's next transaction for aborted too.
func recoverBroker(opts []kfake.Opt) error {
	cluster, err := kfake.NewCluster(opts...)
	if err != nil {
		return err
	}
	defer cluster.Close()
	return askBroker(cluster, func(ctx context.Context, client *kgo.Client) error {
		admin := kadm.NewClient(client)
		transactions, err := admin.ListTransactions(ctx, nil, nil)
		var everywhere kadm.TopicsSet
		for _, topic := range topics {
			for p := range int32(partitions) {
				everywhere.Add(topic, p)
			}
		}
		for _, t := range transactions {
			if t.State != "Ongoing" { // which it is only after a clean stop
				_, failure := admin.WriteTxnMarkers(ctx, kadm.TxnMarkers{ProducerID: t.ProducerID, Topics: everywhere})
				err = errors.Join(err, failure)
			}
		}
		return err
	})
}

func askBroker(cluster *kfake.Cluster, ask func(context.Context, *kgo.Client) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DisableClientMetrics())
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return ask(ctx, client)
}
