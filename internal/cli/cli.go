// Package cli is what the two programs share: flags from the environment,
// signals, logs and exit codes. It is not offered as a Go API.
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Main runs a command until it returns, and exits. Its context ends on SIGINT or
// SIGTERM; a second signal kills the process.
func Main(root *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	root.SilenceUsage, root.SilenceErrors = true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd.Flags()) }
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
		os.Exit(1)
	}
}

// readEnvironment sets each flag that was not given from its HEADWATER_ variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		variable := "HEADWATER_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(variable)
		if f.Changed || value == "" || err != nil {
			return
		}
		values := []string{value}
		if f.Name == fileRootFlag {
			values = filepath.SplitList(value)
		}
		for _, v := range values {
			if cause := flags.Set(f.Name, v); cause != nil {
				err = fmt.Errorf("%s: %w", variable, cause)
			}
		}
	})
	return err
}

const fileRootFlag = "file-root"

// FileRoots adds the flag --file-root.
func FileRoots(cmd *cobra.Command, roots *[]string) {
	cmd.Flags().StringArrayVar(roots, fileRootFlag, nil, "`folder` that file connectors may use; may be repeated (default: the working directory)")
}

// Require marks flags that must be given, on the command line or in the environment.
func Require(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// Logger writes to standard error.
func Logger() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }

// Service is something that runs until it is closed, or stops by itself.
type Service interface {
	Done() <-chan struct{}
	Close() error
}

// Wait closes a service when it stops or ctx ends.
func Wait(ctx context.Context, s Service) error {
	select {
	case <-ctx.Done():
	case <-s.Done():
	}
	return s.Close()
}
