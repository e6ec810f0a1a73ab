package file

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// containerNamed returns nil for a format of text.
func containerNamed(name format.Name) *format.Container {
	for _, c := range format.Containers() {
		if strings.EqualFold(string(c.Name), string(name)) {
			return c
		}
	}
	return nil
}

func textFormat(name string) (format.Name, bool) {
	found, _ := format.ByName(name)
	if found == format.CSV || found == format.JSON {
		return found, true
	}
	return "", false
}

func formatNames() string {
	names := "csv, json"
	for _, c := range format.Containers() {
		names += ", " + string(c.Name)
	}
	return names
}

// readFormat reads the option "format".
func readFormat(r *options.Reader, def format.Name) format.Name {
	return options.Parse(r, "format", def, "one of: "+formatNames(), func(name string) (format.Name, bool) {
		if c := containerNamed(format.Name(name)); c != nil {
			return c.Name, true
		}
		return textFormat(name)
	})
}

// formatOf returns the format that a file's extension suggests, if any.
func formatOf(name string) format.Name {
	extension := strings.ToLower(filepath.Ext(unrotated(name)))
	for _, c := range format.Containers() {
		if slices.Contains(c.Extensions, extension) {
			return c.Name
		}
	}
	if extension == ".tsv" || extension == ".tab" {
		return format.CSV
	}
	found, _ := textFormat(strings.TrimPrefix(extension, "."))
	return found
}

// content is an open file with the means to decode it.
type content struct {
	source *source
	file   *os.File
	info   fs.FileInfo
	// text starts at the start. For a container it is on the bytes as they are.
	text *window
	// One of stream and container is set.
	stream    format.Stream
	container *format.Container
}

// open opens a file. If the source names no format, the name that the file first had tells it.
func (s *source) open(box *sandbox, name, origin string) (_ *content, err error) {
	c := &content{source: s}
	if c.file, c.info, err = box.openFile(name); err != nil {
		return nil, err
	}
	kind := s.format
	if kind == "" {
		kind = formatOf(origin)
	}
	in := decoded{Reader: &steadyReader{file: c.file}}
	if c.container = containerNamed(kind); c.container == nil {
		in, err = decode(in.Reader, s.charset)
		c.stream = format.NewStream(kind, s.fields, s.config.Zone, s.options)
	}
	if err == nil && kind == "" {
		err = sqlerr.Invalid("its name does not tell its format").
			WithHint("Set format to one of: %s. Or give a path that leaves this file out.", formatNames())
	}
	if err != nil {
		c.text = &window{in: in}
		c.close()
		return nil, err
	}
	c.text = newWindow(c.file, in)
	return c, nil
}

func (c *content) close() {
	if c.text.pooled != nil {
		buffers.Put(c.text.pooled)
	}
	if c.compressed() {
		c.text.in.unpacker.Close()
	}
	c.file.Close()
}

func (c *content) compressed() bool { return c.text.in.unpacker != nil }

// sealed reports whether the file's own structure shows when it is complete.
func (c *content) sealed() bool { return c.compressed() || c.container != nil }

func (c *content) hasStamp(s stamp) bool {
	info, err := c.file.Stat()
	return err == nil && stampOf(info) == s
}

func (c *content) section() *io.SectionReader { return io.NewSectionReader(c.file, 0, c.info.Size()) }

// begin shows the format the start of the text, and returns what lies before the first record.
func (c *content) begin(final bool) (format.Extent, error) {
	w := c.text
	preamble, err := c.stream.Begin(w.text, final && w.final())
	if err != nil && w.broken() != nil {
		err = w.broken() // the header may be wrong only because the text broke off
	}
	return preamble, err
}

// containerError takes an error of a container's library for a fault of the file.
func (c *content) containerError(err error) error {
	switch {
	case err == nil, errors.As(err, new(*fs.PathError)):
		return err
	case !errors.As(err, new(*sqlerr.Error)), sqlerr.Is(err, sqlerr.Internal):
		err = sqlerr.New(sqlerr.BadFileFormat, "it is not a complete and valid %s file (%v)", c.container.Name, err)
	}
	if sqlerr.Is(err, sqlerr.BadFileFormat) {
		return unfinished{err}
	}
	return err
}

// contained runs some of a container's code.
func (c *content) contained(run func() error) error {
	return c.containerError(func() (err error) {
		defer sqlerr.Contain(&err)
		return run()
	}())
}
