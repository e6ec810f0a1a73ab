// Command headwater is the Headwater server.
package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/internal/cli"
	"github.com/headwater-sql/headwater/internal/demo"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/internal/steer"
	"github.com/headwater-sql/headwater/internal/tune"
	"github.com/headwater-sql/headwater/pgwire"
)

const defaultListen, defaultHTTP = "127.0.0.1:5454", "127.0.0.1:5455"

func main() {
	root := &cobra.Command{
		Use: "headwater",
		Long: `Headwater is a streaming SQL database for data born at the edge. It speaks PostgreSQL's
protocol, and keeps views and models up to date as rows arrive. Nodes run headwater-edge.`,
		Example: `  headwater demo                 # see it work, with nothing to set up
  headwater serve --data data    # run a server
  headwater sql                  # talk to it, in a second terminal`,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(demoCommand(), serveCommand(), sqlCommand(), restoreCommand(), placeCommand())
	cli.Main(root)
}

func serveCommand() *cobra.Command {
	var (
		config       server.Config
		dataDir      string
		fileRoots    []string
		passwordFile string
		cpuProfile   string
		queryMemory  cli.Size
		memory       = cli.Size(4 << 30)
		deadLetters  = cli.Size(flow.DefaultDeadLetterBytes)
		changeLog    = cli.Size(flow.DefaultChangeLogBytes)
	)
	cmd := &cobra.Command{
		Use:   "serve --data DIR",
		Short: "Run the server",
		Long:  "Run the server. Only --data is needed. Each flag has a variable: HEADWATER_DATA for --data, and so on.",
		Example: `  # For this machine only, without a password.
  headwater serve --data data

  # For a network.
  headwater serve --data /var/lib/headwater --listen :5454 --http :5455 --cluster :5456 \
    --password-file password --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&dataDir, "data", "", "`folder` for tables, views and checkpoints; made if missing")
	flags.StringVar(&config.Listen, "listen", defaultListen, "`address` for Postgres clients")
	flags.StringVar(&config.HTTP, "http", defaultHTTP, "`address` for the console, pushed rows, /metrics, /healthz and /readyz")
	flags.StringSliceVar(&config.HTTPHosts, "http-host", nil, "`names` by which HTTP clients call the server, besides IP addresses, localhost and those in the certificate")
	flags.StringVar(&config.Cluster, "cluster", "127.0.0.1:5456", "`address` for edge nodes")
	flags.StringVar(&config.JoinToken, "join-token", "", "`secret` that edge nodes must know (default: a random one, kept in the data folder)")
	flags.StringVar(&passwordFile, "password-file", "", "`file` with the password of the user headwater; without a password, only loopback is served")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "PEM `file` with the TLS certificate and its chain; read again when it changes")
	flags.StringVar(&config.TLSKey, "tls-key", "", "PEM `file` with the key of the certificate")
	flags.IntVar(&config.MaxConnections, "max-connections", pgwire.DefaultConnections, "the most Postgres clients at once")
	flags.Var(&queryMemory, "query-memory", "memory that one query may hold (default: a share of --memory)")
	flags.IntVar(&config.Workers, "workers", 0, "workers for each query (default: one for each core)")
	flags.Var(&deadLetters, "dead-letter-size", "how much of the latest dead letters is kept")
	flags.Var(&changeLog, "change-log-size", "how much of a table's or view's latest changes is kept for durable subscriptions")
	flags.Var(&memory, "memory", "memory budget; state beyond it stays on disk")
	flags.DurationVar(&config.EpochLimit, "epoch-limit", flow.DefaultEpochLimit, "how long one view may work on one step before it fails")
	flags.IntVar(&config.Fog.Min, "fog-min", 0, "the fewest ephemeral fog `nodes` to ask an autoscaler for")
	flags.IntVar(&config.Fog.Max, "fog-max", 0, "the most ephemeral fog `nodes` to ask an autoscaler for")
	flags.Float64Var(&config.Fog.Price, "fog-price", 0, "`money` that one of them costs an hour")
	flags.Float64Var(&config.Fog.Budget, "fog-budget", 0, "`money` that all of them may cost an hour (default: no limit)")
	flags.DurationVar(&config.Fog.Cooldown, "fog-cooldown", steer.DefaultCooldown, "how long fewer of them must have been enough before fewer are asked for")
	flags.DurationVar(&config.OutgrowAfter, "outgrow-after", tune.DefaultOutgrowAfter, "how long the server must lack room before a view with engine = 'auto' moves to another engine")
	flags.DurationVar(&config.ShutdownGrace, "shutdown-grace", 10*time.Second, "how long running statements may go on after SIGINT or SIGTERM")
	flags.StringVar(&cpuProfile, "cpu-profile", "", "`file` for a CPU profile of the whole run, written at shutdown")
	logs := cli.LogFlags(cmd)
	cli.FileRoots(cmd, &fileRoots)
	cli.Require(cmd, "data")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Workers < 0 || config.Workers > 256 || memory < 16<<20 || config.EpochLimit <= 0 || dataDir == "" {
			return errors.New("--workers must be from 1 to 256, --memory at least 16MiB, --epoch-limit positive, and --data not empty")
		}
		if config.MaxConnections < 1 || config.MaxConnections > 100_000 || queryMemory != 0 && queryMemory < 1<<20 {
			return errors.New("--max-connections must be from 1 to 100000, and --query-memory at least 1MiB, or 0 for the default")
		}
		if config.ShutdownGrace < 0 {
			return errors.New("--shutdown-grace must not be negative")
		}
		if config.OutgrowAfter < time.Second {
			return errors.New("--outgrow-after must be at least 1s")
		}
		if err := config.Fog.Check(); err != nil {
			return err
		}
		if passwordFile != "" || flags.Changed("password-file") {
			if config.Password, err = server.ReadPassword(passwordFile); err != nil {
				return fmt.Errorf("--password-file %s: %w", passwordFile, err)
			}
		}
		if config.DeadLetterBytes = int64(deadLetters); deadLetters <= 0 {
			return errors.New("--dead-letter-size must be positive")
		}
		if config.ChangeLogBytes = int64(changeLog); changeLog <= 0 {
			return errors.New("--change-log-size must be positive")
		}
		config.Memory, config.QueryMemory, config.Log = int64(memory), int64(queryMemory), logs.Start()
		cli.PaceCollector(config.Memory)
		if config.Host, err = connectors.NewHost("", dataDir, fileRoots); err != nil {
			return err
		}
		if cpuProfile != "" {
			stop, failure := profileCPU(cpuProfile)
			if failure != nil {
				return fmt.Errorf("--cpu-profile: %w", failure)
			}
			defer func() { err = errors.Join(err, stop()) }()
		}
		config.Log.Info("starting", "version", cli.Version(), "data", dataDir)
		// Leaving in the middle of recovery is as safe as a crash.
		var s *server.Server
		err = cli.Abandonable(cmd.Context(), func() (err error) {
			s, err = server.Start(config)
			return err
		})
		if err != nil {
			return err
		}
		if logs.JSON() {
			config.Log.Info("ready", "listen", s.SQL.String(), "http", s.HTTP.String(), "cluster", s.Cluster.String())
			return cli.Wait(cmd.Context(), s, config.Log)
		}
		token := "TOKEN"
		if config.JoinToken == "" {
			token = fmt.Sprintf(`"$(cat %s)"`, filepath.Join(dataDir, server.TokenFile))
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Headwater is ready.\n  Connect:  psql %s\n  Console:  %s\n  Add node: headwater-edge --join %s --token %s --name NAME --data DIR\n",
			s.URL(), s.WebURL(), s.Cluster, token)
		return cli.Wait(cmd.Context(), s, config.Log)
	}
	return cmd
}

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "Run a server, three edge nodes and a fog node on generated sensor data", Args: cobra.NoArgs}
	duration := cmd.Flags().Duration("for", 20*time.Second, "how long to run, unless its console is open; 0 means until interrupted")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *duration < 0 {
			return errors.New("--for must not be negative")
		}
		return demo.Run(cmd.Context(), cmd.OutOrStdout(), defaultListen, defaultHTTP, *duration)
	}
	return cmd
}
