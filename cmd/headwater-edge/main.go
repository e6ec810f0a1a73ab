// Command headwater-edge is a Headwater edge node.
package main

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/internal/cli"
)

func main() {
	var (
		config        edge.Config
		labels        []string
		memory, spool = cli.Size(64 << 20), cli.Size(1 << 30)
	)
	cmd := &cobra.Command{
		Use: "headwater-edge --join HOST:PORT --token T --name NAME --data DIR",
		Long: `Join a Headwater server, read this machine's share of its sources, and work on it here.
What the node runs is defined in SQL on the server: a source with nodes = 'role=gateway'
is read by every node that has that label. The server prints this command when it starts.

Each flag has a variable: HEADWATER_TOKEN for --token, and so on.
For a shell's completion, see 'headwater-edge completion --help'.`,
		Example: `  # A gateway. The token is in the file join-token in the server's data folder.
  headwater-edge --join db.example.com:5456 --token "$TOKEN" --name hall-1 --data /var/lib/headwater --label role=gateway

  # A fog node, which merges and joins the rows of others.
  headwater-edge --join db.example.com:5456 --token "$TOKEN" --name fog-1 --data /var/lib/headwater --listen 10.0.0.7:5457`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Server, "join", "", "the server's --cluster `address`")
	flags.StringVar(&config.Token, "token", "", "the server's join `token`; needed only until the node has joined")
	flags.StringVar(&config.Name, "name", "", "this node's `name`, which stays with its data folder")
	flags.StringVar(&config.DataDir, "data", "", "`folder` for the node's key, plans, state and spool; made if missing")
	flags.StringArrayVar(&labels, "label", nil, "`key=value` by which sources select this node; may be repeated")
	flags.StringVar(&config.Listen, "listen", "", "`address` on which to merge and join the rows of other nodes, as a fog node")
	flags.StringVar(&config.Advertise, "advertise", "", "`address` by which other nodes reach this one (default: that of --listen)")
	flags.BoolVar(&config.Ephemeral, "ephemeral", false, "be a fog node that reads no source, and that the server forgets when it has gone")
	flags.StringVar(&config.DialFrom, "dial-from", "", "`IP` address to dial from")
	flags.Var(&memory, "memory", "budget for cached state")
	flags.Var(&spool, "spool", "most output that may wait for the server")
	whenFull := cli.Choice(cmd, "spool-full", "wait", "what to do when the spool is full", "wait", "drop")
	flags.Float64Var(&config.Capacity, "capacity", 0, "`rows` a second that the node can aggregate, merge or join, for all views together (default: no limit)")
	flags.Float64Var(&config.LinkCapacity, "link-capacity", 0, "`bytes` a second that the node can send (default: no limit)")
	flags.Float64Var(&config.Energy.PerRow, "energy-per-row", 0, "`joules` that aggregating a row takes")
	flags.Float64Var(&config.Energy.PerByte, "energy-per-byte", 0, "`joules` that sending a byte takes")
	flags.Float64Var(&config.Money.PerRow, "price-per-row", 0, "`money` that aggregating a row costs")
	flags.Float64Var(&config.Money.PerByte, "price-per-byte", 0, "`money` that sending a byte costs")
	cli.FileRoots(cmd, &config.FileRoots)
	logs := cli.LogFlags(cmd)
	cli.Require(cmd, "join", "name", "data")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if len(labels) > 0 {
			if config.Labels, err = catalog.ParseLabels(strings.Join(labels, ",")); err != nil {
				return err
			}
		}
		config.DropWhenFull = *whenFull == "drop"
		config.Memory, config.Spool = int64(memory), int64(spool)
		config.Log = logs.Start()
		config.Log.Info("starting", "version", cli.Version(), "name", config.Name, "data", config.DataDir)
		cli.PaceCollector(config.Memory)
		node, err := edge.Start(config)
		if err != nil {
			return err
		}
		if config.Listen != "" {
			return cli.Wait(cmd.Context(), fogNode{node, config.Log}, config.Log)
		}
		return cli.Wait(cmd.Context(), node, config.Log)
	}
	cli.Main(cmd)
}

// fogNode hands its work over before it closes.
type fogNode struct {
	*edge.Node
	log *slog.Logger
}

func (n fogNode) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := n.Leave(ctx); err != nil {
		n.log.Warn("stopping without handing work over", "cause", err)
	}
	return n.Node.Close()
}
