// Package demo shows Headwater's main job with nothing to set up. It runs a server
// and three edge nodes in one process, and talks to them as any client would.
// It is not offered as a Go API.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/internal/server"
)

//go:embed demo.sql
var script string

const gateways = 3

// Run runs the demo for a time, or until ctx ends if that is 0. The server
// listens for SQL on the given address if it is free.
func Run(ctx context.Context, out io.Writer, listen string, duration time.Duration) (err error) {
	dir, err := os.MkdirTemp("", "headwater-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	s, err := startServer(filepath.Join(dir, "server"), listen)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for i := range gateways {
		name := fmt.Sprint("gateway-", i+1)
		node, startErr := edge.Start(edge.Config{
			Server: s.Cluster.String(), Token: s.JoinToken, Name: name, DataDir: filepath.Join(dir, name),
			Labels: map[string]string{"role": "gateway"},
		})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, node.Close()) }()
	}
	fmt.Fprintf(out, "Started a server and %d edge nodes. While the demo runs, you can connect too:\n\n    psql %s\n\n", gateways, s.URL())
	if err := perform(ctx, out, s.URL(), duration); err != nil && ctx.Err() == nil {
		return err
	}
	fmt.Fprint(out, "\nTo keep the demo running, add --for 0. To start a server of your own:\n\n    headwater serve --data DIR\n")
	return nil
}

func startServer(dir, listen string) (*server.Server, error) {
	host, err := connectors.NewHost("", dir, nil)
	if err != nil {
		return nil, err
	}
	config := server.Config{Listen: listen, JoinToken: rand.Text()}
	config.Host = host
	s, err := server.Start(config)
	if errors.Is(err, syscall.EADDRINUSE) {
		config.Listen = ""
		return server.Start(config)
	}
	return s, err
}

func perform(ctx context.Context, out io.Writer, url string, duration time.Duration) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())
	for online := 0; online < gateways; time.Sleep(10 * time.Millisecond) {
		if err := conn.QueryRow(ctx, "SELECT count(*) FROM hw.nodes WHERE status = 'online'").Scan(&online); err != nil {
			return err
		}
	}
	for statement := range strings.SplitSeq(strings.TrimSpace(script), "\n\n") {
		fmt.Fprintf(out, "%s\n\n", statement)
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	watching := ctx
	if duration > 0 {
		var stop context.CancelFunc
		watching, stop = context.WithTimeout(ctx, duration)
		defer stop()
	}
	if err := watch(watching, out, url); watching.Err() == nil {
		return err
	}
	return summarise(context.WithoutCancel(ctx), out, conn)
}

// watch prints the windows of the view as they close.
func watch(ctx context.Context, out io.Writer, url string) error {
	const subscribe, layout = "SUBSCRIBE TO cities", "%-22s  %-7s  %8s  %11s  %7s  %9s\n"
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())
	fmt.Fprintf(out, "%s;\n\n"+layout, subscribe, "window_end", "city", "readings", "temperature", "power", "predicted")
	rows, err := conn.Query(ctx, subscribe, pgx.QueryExecModeSimpleProtocol)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		v := rows.RawValues()[2:] // after hw_epoch and hw_diff
		fmt.Fprintf(out, layout, v[0], v[1], v[2], v[3], v[4], cmp.Or(string(v[5]), "-"))
	}
	return rows.Err()
}

func summarise(ctx context.Context, out io.Writer, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, "FLUSH"); err != nil {
		return err
	}
	var edgeBytes, cloudBytes, readings int64
	err := conn.QueryRow(ctx, `
		SELECT sum(bytes_sent) FILTER (WHERE view = 'machines')::bigint,
		       sum(bytes_sent) FILTER (WHERE view = 'in_the_cloud')::bigint,
		       sum(rows_sent) FILTER (WHERE view = 'in_the_cloud')::bigint
		FROM hw.placements`).Scan(&edgeBytes, &cloudBytes, &readings)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThe gateways took %d readings. As rows, those were %d bytes on the links;\n", readings, cloudBytes)
	fmt.Fprintf(out, "aggregated at the edge, %d. Bytes saved: %d (%.1f%%).\n",
		edgeBytes, cloudBytes-edgeBytes, 100*float64(cloudBytes-edgeBytes)/float64(max(cloudBytes, 1)))
	var rows, mae *float64
	err = conn.QueryRow(ctx, `
		SELECT max(value) FILTER (WHERE metric = 'rows'), max(value) FILTER (WHERE metric = 'mae')
		FROM hw.model_metrics WHERE model = 'power'`).Scan(&rows, &mae)
	if err == nil && rows != nil && mae != nil {
		fmt.Fprintf(out, "The model has learned from %.0f rows, with a mean absolute error of %.3f.\n", *rows, *mae)
	}
	return err
}
