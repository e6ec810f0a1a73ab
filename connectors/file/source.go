// Package file reads and writes files, as connector = 'file'. They hold CSV, JSON Lines or
// a registered format.Container. It reaches only below the host's file roots.
//
// The package is not offered as a Go API.
package file

import (
	"context"
	"math"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/crew"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	connectors.RegisterSource("file", newSource)
	connectors.RegisterSink("file", newSink)
}

// source reads, once, each file that its path matches. Each is a partition.
type source struct {
	config connectors.Config
	// fields are the columns that the files fill.
	fields []types.Field
	path   string
	// format is empty if each file's extension decides.
	format  format.Name
	options format.DecodeOptions
	charset encoding.Encoding
	// completeAfter is how long a file must be unchanged to count as complete, or 0.
	completeAfter time.Duration
}

func newSource(c connectors.Config) (connectors.Source, error) {
	s := &source{config: c, path: c.Options.Required("path")}
	s.format = readFormat(c.Options, formatOf(s.path))
	s.options = format.ReadDecodeOptions(c.Options, s.format)
	if containerNamed(s.format) == nil {
		s.charset = readEncoding(c.Options)
		s.options.OnlyUTF8 = s.charset != nil
	}
	s.completeAfter = readDuration(c.Options, "complete_after")
	s.options.Growing = c.Options.Bool("follow", false)
	if err := c.Options.Err(); err != nil {
		return nil, err
	}
	if strings.Contains(s.path, "**") {
		return nil, sqlerr.Unsupported("** in a path", "Write one * for each level of folders, as in logs/*/*.csv.")
	}
	for i, f := range c.Fields {
		if _, isMetadata := c.Metadata[i]; !isMetadata {
			s.fields = append(s.fields, f)
		}
	}
	if s.options.Growing {
		return newFollower(s), nil
	}
	return s, nil
}

// readDuration reads an option that is 0 if it is not given.
func readDuration(r *options.Reader, name string) time.Duration {
	return options.Parse(r, name, 0, "a duration such as '10 seconds'", func(text string) (time.Duration, bool) {
		span, err := types.ParseSpan([]byte(text))
		micros, fixed := span.Fixed()
		return time.Duration(micros) * time.Microsecond, err == nil && fixed && micros > 0 && micros < math.MaxInt64/1000
	})
}

// Prepare takes the columns from the first file, if the statement declared none.
func (s *source) Prepare(ctx context.Context) (p connectors.Preparation, err error) {
	if len(s.fields) > 0 {
		return p, nil
	}
	noSchema := sqlerr.New(sqlerr.InvalidTableDefinition, "a source of CSV or JSON needs at least one column").
		WithHint("Declare the columns. They can be left out only where files carry their schema, as Parquet files do.")
	if s.format != "" && containerNamed(s.format) == nil {
		return p, noSchema
	}
	box, err := newSandbox(s.config.Host)
	if err != nil {
		return p, err
	}
	names, err := box.match(ctx, s.path)
	if err != nil {
		return p, err
	}
	c, err := s.open(box, names[0], names[0])
	if err != nil {
		return p, readError(names[0], err)
	}
	defer c.close()
	if c.container == nil {
		return p, noSchema
	}
	err = c.contained(func() error {
		fields, err := c.container.Schema(c.section())
		p.Fields = format.ColumnsOfSchema(fields)
		return err
	})
	if err != nil {
		return p, readError(names[0], err)
	}
	return p, nil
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
	var cores crew.Cores
	return inParallel(ctx, req.Ranges, func(ctx context.Context, r connectors.Range) error {
		out := s.newOutput(r, r.Partition, req, emit)
		// The files are all that the source is, so a later view must not go without one.
		out.request.SkipLost = req.SkipLost && r.Until == connectors.NoEnd
		if r.From.Offset == 0 && r.Until == connectors.NoEnd {
			if err := s.awaitComplete(ctx, box, r.Partition); err != nil {
				return err
			}
		}
		c, err := s.open(box, r.Partition, r.Partition)
		switch {
		case missing(err):
			return out.lose(readError(r.Partition, errRemoved))
		case err != nil:
			return readError(r.Partition, err)
		}
		defer c.close()
		if err = c.read(ctx, &cores, out, r.Until); isLost(err) {
			return out.lose(err)
		}
		return err
	})
}

// inParallel does a few jobs at a time, until one fails.
func inParallel[T any](ctx context.Context, jobs []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(runtime.GOMAXPROCS(0), 4))
	for _, job := range jobs {
		group.Go(func() (err error) {
			defer sqlerr.Contain(&err)
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, job)
		})
	}
	return group.Wait()
}

const (
	// copyPause is longer than the pauses of a program that copies a file.
	copyPause = 500 * time.Millisecond
	// longestWait is how long a file is waited for, beyond completeAfter, before an error says why.
	longestWait = 10 * time.Second
)

// awaitComplete waits while a file is being written. Unless the source has completeAfter,
// that is suspected only of text that breaks off within a line.
func (s *source) awaitComplete(ctx context.Context, box *sandbox, name string) error {
	var seen stamp
	for began := time.Now(); ; {
		info, err := box.stat(name)
		if err != nil || stampOf(info) == seen {
			return nil //nolint:nilerr // opening the file reports it
		}
		seen = stampOf(info)
		quiet, age := s.completeAfter, max(time.Since(info.ModTime()), 0)
		if quiet == 0 && age < copyPause && s.breaksOff(box, name) {
			quiet = copyPause
		}
		switch {
		case age >= quiet:
			return nil
		case time.Since(began) > longestWait+quiet:
			return readError(name, sqlerr.New(sqlerr.IOError, "it is still being written").
				WithHint("To read a file as it grows, set follow = true."))
		}
		if err := sleep(ctx, quiet-age); err != nil {
			return err
		}
	}
}

func (s *source) breaksOff(box *sandbox, name string) bool {
	c, err := s.open(box, name, name)
	if err != nil {
		return false
	}
	defer c.close()
	// In UTF-16 a zero byte may follow the line end.
	var end [2]byte
	n, _ := c.file.ReadAt(end[:], max(c.info.Size()-int64(len(end)), 0))
	return !c.sealed() && !endsLine(end[:n]) && string(end[:]) != "\n\x00"
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
