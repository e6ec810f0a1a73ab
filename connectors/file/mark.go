package file

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"io/fs"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/connectors"
)

// tailSize is how many bytes before a place are hashed to know it again.
const tailSize = 256

// mark is a place in a file that can be recognised under another name, or compressed.
type mark struct {
	// records is the Position.Offset: bytes of text, or the records of a container.
	records int64
	// bytes counts the text, or all of a container. tail hashes the last of them.
	bytes int64
	tail  uint64
}

// textMark returns the place of a window on text.
func (w *window) textMark() mark { return markAfter(w.offset, w.behind) }

// markAfter returns the place in a text that follows its last tailSize bytes.
func markAfter(offset int64, behind []byte) mark {
	return mark{records: offset, bytes: offset, tail: xxh3.Hash(behind)}
}

// reach moves forward to a mark, and fails unless the text before it is the same as ever.
func (w *window) reach(ctx context.Context, m mark) error {
	if err := w.skipTo(ctx, m.bytes); err != nil {
		return err
	}
	if m.tail != 0 && m.tail != xxh3.Hash(w.behind) {
		return errChanged
	}
	return nil
}

// stamp changes whenever a file is written to, and stays when it is renamed.
type stamp struct{ inode, version uint64 }

func stampOf(info fs.FileInfo) stamp {
	var b [16]byte
	binary.LittleEndian.PutUint64(b[:], uint64(info.Size()))
	binary.LittleEndian.PutUint64(b[8:], uint64(info.ModTime().UnixNano()))
	return stamp{inode: inodeOf(info), version: xxh3.Hash(b[:])}
}

// token is what a Position.Token holds.
type token struct {
	mark
	// The rest is for followed files. The stamp has a version only if the mark is the very
	// end of that version, which then need not be opened after a restart.
	stamp
	// more is set if records were known to lie beyond the mark.
	more bool
}

// A token is stored as: tail (8 bytes), version (8), more (1), bytes (varint), inode (varint).
const fixedTokenSize = 17

func (t token) position(line int64) connectors.Position {
	b := binary.LittleEndian.AppendUint64(nil, t.tail)
	b = append(binary.LittleEndian.AppendUint64(b, t.version), 0)
	if t.more {
		b[fixedTokenSize-1] = 1
	}
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(t.bytes)), t.inode)
	return connectors.Position{Offset: t.records, Line: line, Token: base64.RawURLEncoding.EncodeToString(b)}
}

// tokenOf reverses position. A position without a token is taken on trust.
func tokenOf(p connectors.Position) token {
	t := token{mark: mark{records: p.Offset, bytes: p.Offset}}
	b, err := base64.RawURLEncoding.DecodeString(p.Token)
	if err != nil || len(b) <= fixedTokenSize {
		return t
	}
	t.tail, t.version, t.more = binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:]), b[fixedTokenSize-1] == 1
	bytes, n := binary.Uvarint(b[fixedTokenSize:])
	t.bytes = int64(bytes)
	t.inode, _ = binary.Uvarint(b[fixedTokenSize+max(n, 0):])
	return t
}
