package format

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format/tree"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// MessageFormat is a way to write the keys or the values of messages. Both functions ask
// for all their options before they judge any, and perform no I/O.
type MessageFormat struct {
	NewReader func(Part) (*PartReader, error)
	NewWriter func(Part) (PartWriter, error)
}

var messageFormats = map[string]MessageFormat{}

// RegisterMessageFormat makes format = 'name' available to the connectors that carry
// messages. Call it from an init function. It panics if the name is taken.
func RegisterMessageFormat(name string, f MessageFormat) {
	if _, taken := messageFormats[name]; taken {
		panic("format: " + name + " is registered twice")
	}
	messageFormats[name] = f
}

// readMessageFormat reads an option that names a format. Without a valid name there is no
// telling which other options are valid, so it reports a bad one at once.
func readMessageFormat(r *options.Reader, option, def string) (string, error) {
	name := strings.ToLower(r.String(option, def))
	if usual, ok := ByName(name); ok {
		name = string(usual)
	}
	if _, ok := messageFormats[name]; !ok {
		return "", sqlerr.Invalid("invalid value %q for option %q: it must be one of: %s",
			name, option, strings.Join(slices.Sorted(maps.Keys(messageFormats)), ", "))
	}
	return name, nil
}

// defaultKeyFormat is the values' format if a registry has their schemas, and else JSON.
func defaultKeyFormat(r *options.Reader, valueFormat string) string {
	if (valueFormat == "avro" || valueFormat == "protobuf") && r.String("registry", "") != "" {
		return valueFormat
	}
	return string(JSON)
}

// Part is the keys or the values of the messages of one source or sink.
type Part struct {
	Config connectors.Config
	// Topic names the part's subject in a schema registry. It may be empty.
	Topic string
	IsKey bool
	// Debezium is set for values that are change events, with rows in before and after.
	Debezium bool
	// Fields are the columns that the part holds. A source may have none yet.
	Fields []types.Field
	// Memo is what the part's Describe once returned.
	Memo string
}

// Option returns the name that an option has for this part, such as key_schema for schema.
func (p Part) Option(name string) string {
	if p.IsKey {
		return "key_" + name
	}
	return name
}

// PartReader reads a part. Its functions may be called from several goroutines.
type PartReader struct {
	// Describe finds the schema, if the format has one. When the part has Fields, a
	// schema that does not exist yet is no error.
	Describe func(ctx context.Context) (Description, error)
	// NewParser returns a parser for one goroutine.
	NewParser func() Parser
	// newRows is set by formats that fill columns without a tree.
	newRows func() rowDecoder
}

// Description is what a schema says.
type Description struct {
	Fields []types.Field
	// Memo is kept for good, so that a message gives the same row whenever it is read.
	Memo string
}

// Parser takes the bytes of a part apart.
type Parser interface {
	// Parse resets and fills t for each record in data, and then calls use. Its error
	// means that data is malformed, unless it comes from Unavailable.
	Parse(ctx context.Context, data []byte, t *tree.Tree, use func() error) error
}

// rowDecoder appends the rows in the bytes of a part. It may leave some behind if it fails.
type rowDecoder interface {
	decode(ctx context.Context, data []byte, b *column.Batch) error
}

// Unavailable marks a failure that is not the message's fault, such as a schema registry
// that does not answer. The message is read again later, and is never a dead letter.
func Unavailable(err error) error { return &unavailableError{err} }

type unavailableError struct{ error }

func (e *unavailableError) Unwrap() error { return e.error }

// PartWriter writes a part. The vectors that it is given are those of the part's Fields.
type PartWriter interface {
	// Open does what must come before the first message, such as registering a schema.
	Open(ctx context.Context) error
	AppendRow(dst []byte, vectors []*column.Vector, row int) ([]byte, error)
}

// EventWriter is a PartWriter that can write Debezium's change events.
type EventWriter interface {
	// AppendEvent writes the change from one row to another. Either may be NoRow.
	AppendEvent(dst []byte, vectors []*column.Vector, before, after int) ([]byte, error)
}

// NoRow stands for the missing side of an insertion or a deletion.
const NoRow = -1

// Operation returns the op of a change event.
func Operation(before, after int) byte {
	switch {
	case before == NoRow:
		return 'c'
	case after == NoRow:
		return 'd'
	default:
		return 'u'
	}
}
