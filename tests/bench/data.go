package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/tests/nexmark"
)

// eventRate is the events in one second of event time.
const eventRate = 100_000

// layout is a way to put Nexmark's rows into files.
type layout struct {
	// name begins that of the folder.
	name          string
	filesPerTable int
	// spell appends a row as a line of JSON, without its end.
	spell func(t nexmark.Table, dst []byte, b *column.Batch, row int, dice *rand.Rand) []byte
}

// usual is the layout of the peers' script, in the folder where that looks for it.
var usual = layout{"data", 2, func(t nexmark.Table, dst []byte, b *column.Batch, row int, _ *rand.Rand) []byte {
	return t.AppendJSON(dst, b, row)
}}

// dataset is a folder of Nexmark's files.
type dataset struct {
	dir string
	// rows has the number in each table.
	rows map[string]int64
}

// dataset writes the files, unless those in the cache are current: their first rows are the ones that would be written now.
func (b *bench) dataset(ctx context.Context, l layout, events int) (dataset, error) {
	d := dataset{filepath.Join(b.cache, fmt.Sprintf("%s-%d-%d", l.name, events, eventRate)), map[string]int64{}}
	sample := sha256.New()
	for _, table := range nexmark.Tables {
		if _, err := l.write(ctx, table, min(events, 5000), sample); err != nil {
			return d, err
		}
	}
	if found, _ := os.ReadFile(filepath.Join(d.dir, "sample")); !bytes.Equal(found, sample.Sum(nil)) {
		err := b.withFolder(func(draft string) error {
			if err := errors.Join(l.writeTables(ctx, draft, events), os.WriteFile(filepath.Join(draft, "sample"), sample.Sum(nil), 0o644)); err != nil {
				return err
			}
			return errors.Join(os.RemoveAll(d.dir), os.Rename(draft, d.dir))
		})
		if err != nil {
			return d, err
		}
	}
	path := filepath.Join(d.dir, "rows")
	counts, err := os.ReadFile(path)
	for line := range bytes.Lines(counts) {
		var table string
		var rows int64
		_, failure := fmt.Sscan(string(line), &table, &rows)
		d.rows[table], err = rows, errors.Join(err, failure)
	}
	// The peers' script would write rows of its own if the counts were older than its generator.
	return d, errors.Join(err, os.Chtimes(path, time.Now(), time.Now()))
}

func (l layout) writeTables(ctx context.Context, dir string, events int) error {
	var counts []byte
	for _, table := range nexmark.Tables {
		rows, err := l.writeFiles(ctx, filepath.Join(dir, table.Name), table, events)
		if err != nil {
			return err
		}
		counts = fmt.Appendln(counts, table.Name, rows)
	}
	return os.WriteFile(filepath.Join(dir, "rows"), counts, 0o644)
}

// writeFiles syncs them, lest the system write them out during a timed run.
func (l layout) writeFiles(ctx context.Context, dir string, table nexmark.Table, events int) (rows int, err error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return 0, err
	}
	var files []io.Writer
	for i := range l.filesPerTable {
		f, failure := os.Create(filepath.Join(dir, fmt.Sprintf("part-%d.jsonl", i)))
		if failure != nil {
			return 0, failure
		}
		w := bufio.NewWriterSize(f, 1<<20)
		files = append(files, w)
		defer func() { err = errors.Join(err, w.Flush(), f.Sync(), f.Close()) }()
	}
	return l.write(ctx, table, events, files...)
}

// write deals rows to the files in turn, so that each is in order of time.
func (l layout) write(ctx context.Context, table nexmark.Table, events int, files ...io.Writer) (rows int, err error) {
	var line []byte
	dice := rand.New(rand.NewPCG(1, 1))
	err = eachRow(ctx, table, events, func(b *column.Batch, row int) error {
		line = append(l.spell(table, line[:0], b, row, dice), '\n')
		_, err := files[rows%len(files)].Write(line)
		rows++
		return err
	})
	return rows, err
}

// eachRow lends visit the rows that a table has among so many events, in order of time.
func eachRow(ctx context.Context, table nexmark.Table, events int, visit func(b *column.Batch, row int) error) error {
	options := map[string]string{"rows": fmt.Sprint(events), "rate": fmt.Sprint(eventRate), "seed": "1"}
	return table.Read(ctx, options, func(b *column.Batch) error {
		for row := range b.Rows {
			if err := visit(b, row); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
