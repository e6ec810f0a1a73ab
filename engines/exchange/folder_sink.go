package exchange

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/internal/fsync"
	"github.com/headwater-sql/headwater/sql/column"
)

// folderSink writes a file for each delivery. The latest file's name says how far it has come,
// so when that has been read, it is hidden rather than deleted.
type folderSink struct {
	folder  string
	encoder *format.Encoder
}

// Engines pass over names that start with a dot.
const hidden = "."

func feedFile(entry uint64) string { return fmt.Sprintf("%020d.json", entry) }

func entryOf(name string) (uint64, bool) {
	entry, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(name, hidden), ".json"), 10, 64)
	return entry, err == nil
}

func newFolderSink(c connectors.Config, folder string) (connectors.Sink, error) {
	encoder, err := format.NewEncoder(c, format.EncodeOptions{Format: format.JSON})
	return &folderSink{folder: folder, encoder: encoder}, err
}

func (s *folderSink) Open(context.Context) (last uint64, err error) {
	if err := os.MkdirAll(s.folder, 0o777); err != nil {
		return 0, err
	}
	for range 2 { // a file that is hidden meanwhile can escape one listing
		files, err := os.ReadDir(s.folder)
		if err != nil {
			return 0, err
		}
		for _, f := range files {
			if entry, ok := entryOf(f.Name()); ok {
				last = max(last, entry)
			}
		}
	}
	return last, nil
}

func (s *folderSink) Write(_ context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) error {
	draft, err := os.Create(filepath.Join(s.folder, hidden+"draft"))
	if err != nil {
		return err
	}
	defer draft.Close()
	w := bufio.NewWriter(draft)
	line := func(m format.Message) error {
		_, err := w.Write(m.Value)
		return cmp.Or(err, w.WriteByte('\n'))
	}
	for b, err := range entries {
		if err == nil {
			err = s.encoder.Encode(b, line)
		}
		if err != nil {
			return err
		}
	}
	fmt.Fprintf(w, "{%q:0,%q:%d}\n", Weight, Receipt, last)
	if err := cmp.Or(w.Flush(), draft.Sync()); err != nil {
		return err
	}
	return rename(draft.Name(), filepath.Join(s.folder, feedFile(last)))
}

func (*folderSink) Close() error { return nil }

// rename is durable.
func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return fsync.Folder(os.Open(filepath.Dir(to)))
}

// visible returns the paths of a folder's finished files. A folder that is missing has none.
func visible(folder string) (paths []string, err error) {
	files, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, f := range files {
		if !strings.HasPrefix(f.Name(), hidden) && f.Type().IsRegular() {
			paths = append(paths, filepath.Join(folder, f.Name()))
		}
	}
	return paths, err
}

// ReceiptFiles returns the files of receipts that a job has written for a feed.
func (p Place) ReceiptFiles(feed int) ([]string, error) { return visible(p.Receipts(feed).Folder) }

// Unread returns the files of a feed that have not been redeemed.
func (p Place) Unread(feed int) ([]string, error) { return visible(p.Feed(feed).Folder) }

// Redeem deletes a file of receipts, and the files of the feed that it names. The job must be past
// any state in which it would open those again.
func (p Place) Redeem(feed int, receipts string) error {
	entries, err := readReceipts(receipts)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = hide(p.Feed(feed).Folder, entries[i])
	}
	if err != nil {
		return err
	}
	return os.Remove(receipts)
}

func readReceipts(path string) (entries []uint64, err error) {
	text, err := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		var r struct{ Receipt uint64 }
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		entries = append(entries, r.Receipt)
	}
	return entries, err
}

// Waited returns the age of a feed's oldest file for which the job has given no receipt, or 0.
func (p Place) Waited(feed int) (time.Duration, error) {
	receipts, err := p.ReceiptFiles(feed)
	var read []uint64
	for i := 0; i < len(receipts) && err == nil; i++ {
		var entries []uint64
		entries, err = readReceipts(receipts[i])
		read = append(read, entries...)
	}
	if err != nil {
		return 0, err
	}
	paths, err := p.Unread(feed)
	for _, path := range paths {
		if entry, _ := entryOf(filepath.Base(path)); !slices.Contains(read, entry) {
			f, err := os.Stat(path)
			if err != nil {
				return 0, err
			}
			return time.Since(f.ModTime()), nil
		}
	}
	return 0, err
}

// hide empties a file, and removes the hidden ones before it.
func hide(folder string, entry uint64) error {
	path := filepath.Join(folder, hidden+feedFile(entry))
	if err := rename(filepath.Join(folder, feedFile(entry)), path); errors.Is(err, fs.ErrNotExist) {
		return nil // it was redeemed before a crash
	} else if err != nil {
		return err
	}
	files, err := os.ReadDir(folder)
	for _, f := range files {
		if earlier, ok := entryOf(f.Name()); ok && earlier < entry && strings.HasPrefix(f.Name(), hidden) {
			err = cmp.Or(err, os.Remove(filepath.Join(folder, f.Name())))
		}
	}
	return cmp.Or(err, os.Truncate(path, 0))
}
