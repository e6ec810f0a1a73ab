package file

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

const (
	gzipMagic = "\x1f\x8b"
	utf8BOM   = "\xef\xbb\xbf"
	// sniffSize is how many bytes are looked at to tell what a file holds.
	sniffSize = 16
	// notSeekable is the start of text that is not stored as it is read.
	notSeekable = -1
)

// foreign lists the starts of files that are mistaken for text often enough to name them.
var foreign = []struct{ magic, what string }{
	{"PK\x03\x04", "a zip archive, or a spreadsheet such as .xlsx"},
	{"\xd0\xcf\x11\xe0", "an Excel .xls workbook"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd"},
	{"\xfd7zXZ\x00", "compressed with xz"},
	{"\x04\x22\x4d\x18", "compressed with LZ4"},
	{"BZh91AY&SY", "compressed with bzip2"},
	{gzipMagic, "compressed with gzip twice"},
	{"PAR1\x15", "a Parquet file"},
	{"Obj\x01", "an Avro file"},
	{"ARROW1\x00", "an Arrow file"},
	{"SQLite format 3\x00", "an SQLite database"},
	{"\xff\xfe\x00\x00", "UTF-32 text"},
	{"\x00\x00\xfe\xff", "UTF-32 text"},
}

// decode returns a file's content as UTF-8 without a byte order mark, and the
// offset in the file at which that text starts, or notSeekable.
func decode(file io.Reader) (text io.Reader, start int64, err error) {
	in := bufio.NewReaderSize(file, sniffSize)
	// A failure to read comes again when the text is read.
	magic, _ := in.Peek(sniffSize)
	if bytes.HasPrefix(magic, []byte(gzipMagic)) {
		const readSize = 64 << 10
		unzipped, err := gzip.NewReader(bufio.NewReaderSize(in, readSize))
		if err != nil {
			return nil, 0, gzipError(err)
		}
		in, start = bufio.NewReaderSize(gzipReader{unzipped}, sniffSize), notSeekable
		magic, _ = in.Peek(sniffSize)
	}
	for _, f := range foreign {
		if bytes.HasPrefix(magic, []byte(f.magic)) {
			return nil, 0, notText(f.what)
		}
	}
	switch {
	case bytes.HasPrefix(magic, []byte("\xff\xfe")), bytes.HasPrefix(magic, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(in), notSeekable, nil
	case bytes.Count(magic, []byte{0}) > 1:
		return nil, 0, notText("binary data, or UTF-16 without a byte order mark")
	case bytes.HasPrefix(magic, []byte(utf8BOM)):
		if start != notSeekable {
			start = int64(len(utf8BOM))
		}
		_, err = in.Discard(len(utf8BOM))
	}
	return in, start, err
}

func notText(what string) error {
	return sqlerr.New(sqlerr.BadFileFormat, "it is %s", what).
		WithHint("Convert it to CSV or JSON Lines in UTF-8, plain or compressed with gzip.")
}

// gzipReader says in its errors what they mean for the file.
type gzipReader struct{ unzipped *gzip.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.unzipped.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	if errors.As(err, new(*fs.PathError)) {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return sqlerr.New(sqlerr.BadFileFormat, "its gzip stream is truncated")
	}
	return sqlerr.New(sqlerr.BadFileFormat, "its gzip stream is corrupt (%v)", err)
}
