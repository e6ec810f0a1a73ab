// Package file reads and writes files of JSON Lines or CSV, as connector =
// 'file'. It reaches only below the host's file roots.
//
// The package is not offered as a Go API.
package file

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func init() {
	connectors.RegisterSource("file", newSource)
	connectors.RegisterSink("file", newSink)
}

// source has a partition for each file that its path matches.
type source struct {
	config connectors.Config
	path   string
	// format is empty if each file's extension decides.
	format  format.Name
	options format.DecodeOptions
}

func newSource(c connectors.Config) (connectors.Source, error) {
	s := &source{config: c, path: c.Options.Required("path")}
	s.format = format.ReadName(c.Options, formatOf(s.path))
	s.options = format.ReadDecodeOptions(c.Options, s.format)
	follow := c.Options.Bool("follow", false)
	if err := c.Options.Err(); err != nil {
		return nil, err
	}
	if follow {
		return nil, sqlerr.Unsupported("follow = true", "Leave it out to read the files once, as they are now.")
	}
	if strings.Contains(s.path, "**") {
		return nil, sqlerr.Unsupported("** in a path", "Write one * for each level of folders, as in logs/*/*.csv.")
	}
	return s, nil
}

// formatOf returns the format that a file's extension suggests, if any.
func formatOf(name string) format.Name {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	if extension == ".tsv" {
		return format.CSV
	}
	found, _ := format.ByName(strings.TrimPrefix(extension, "."))
	return found
}

func (s *source) Bounded() bool { return true }

func (s *source) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	box, err := newSandbox(s.config.Host)
	if err != nil {
		return nil, err
	}
	names, err := box.match(ctx, s.path)
	if err != nil {
		return nil, err
	}
	partitions := make([]connectors.Partition, len(names))
	for i, name := range names {
		partitions[i] = connectors.Partition{Name: name, End: connectors.NoEnd}
	}
	return partitions, nil
}

func (s *source) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	box, err := newSandbox(s.config.Host)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(runtime.GOMAXPROCS(0), 4))
	for _, r := range req.Ranges {
		group.Go(func() (err error) {
			defer sqlerr.Contain(&err)
			if err := ctx.Err(); err != nil {
				return err
			}
			return s.readFile(ctx, box, r, req, emit)
		})
	}
	return group.Wait()
}

func (s *source) readFile(ctx context.Context, box *sandbox, r connectors.Range, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	file, err := box.openFile(r.Partition)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := openText(file)
	if err != nil {
		return readError(r.Partition, err)
	}
	defer text.release()

	name := s.format
	if name == "" {
		name = formatOf(r.Partition)
	}
	if name == "" {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the name of file %q does not tell its format", r.Partition).
			WithHint("Set format = 'csv' or format = 'json'.")
	}
	reader := &reader{
		Range:   r,
		request: req,
		emit:    emit,
		text:    text,
		stream:  format.NewStream(name, s.config.Fields, s.config.Zone, s.options),
	}
	return reader.run(ctx)
}
