package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/tests/nexmark"
)

const (
	// eventRate is the events in one second of event time.
	eventRate     = 100_000
	filesPerTable = 2
)

// generate returns the folder where Flink's script looks for the Nexmark files, and writes them unless
// they are current. The script takes them as they are, because their counts are newer than it.
func generate(ctx context.Context, s settings) (string, error) {
	data, err := filepath.Abs(filepath.Join(s.cache, fmt.Sprintf("data-%d-%d", s.events, eventRate)))
	if err != nil {
		return "", err
	}
	sample := sha256.New()
	for _, table := range nexmark.Tables {
		err := table.Read(ctx, generatorOptions(min(s.events, 5000)), func(b *column.Batch) error {
			for row := range b.Rows {
				sample.Write(table.AppendJSON(nil, b, row))
			}
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	stamp, rowsFile := filepath.Join(data, "sample"), filepath.Join(data, "rows")
	if found, _ := os.ReadFile(stamp); bytes.Equal(found, sample.Sum(nil)) {
		return data, os.Chtimes(rowsFile, time.Now(), time.Now())
	}
	var counts []byte
	for _, table := range nexmark.Tables {
		rows, err := writeTable(ctx, filepath.Join(data, table.Name), table, s.events)
		if err != nil {
			return "", err
		}
		counts = fmt.Appendln(counts, table.Name, rows)
	}
	return data, errors.Join(os.WriteFile(rowsFile, counts, 0o644), os.WriteFile(stamp, sample.Sum(nil), 0o644))
}

func generatorOptions(events int) map[string]string {
	return map[string]string{"rows": fmt.Sprint(events), "rate": fmt.Sprint(eventRate), "seed": "1"}
}

// writeTable deals rows to the files in turn, so that each is in order of time.
func writeTable(ctx context.Context, dir string, table nexmark.Table, events int) (rows int, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	var files [filesPerTable]*bufio.Writer
	for i := range files {
		f, failure := os.Create(filepath.Join(dir, fmt.Sprintf("part-%d.jsonl", i)))
		if failure != nil {
			return 0, failure
		}
		files[i] = bufio.NewWriterSize(f, 1<<20)
		defer func() { err = errors.Join(err, files[i].Flush(), f.Sync(), f.Close()) }()
	}
	var line []byte
	err = table.Read(ctx, generatorOptions(events), func(b *column.Batch) error {
		for row := range b.Rows {
			line = append(table.AppendJSON(line[:0], b, row), '\n')
			if _, err := files[rows%filesPerTable].Write(line); err != nil {
				return err
			}
			rows++
		}
		return nil
	})
	return rows, err
}
