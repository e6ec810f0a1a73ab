// Package connectors defines how rows enter and leave Headwater, and finds the
// connector that a CREATE SOURCE or CREATE SINK statement names.
//
// RegisterSource and RegisterSink, with the types they take, are offered. The
// packages below this one are not.
package connectors

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Config is what the statement that created a source or sink says.
type Config struct {
	Host   Host
	Fields []types.Field
	// Options is the WITH clause. The connector asks for every option that it
	// knows, and returns Options.Err() before it judges their values.
	Options *options.Reader
	// Zone is the time zone of text that names none.
	Zone *time.Location
	// Created is when the statement ran.
	Created time.Time
	// UID tells this object from all others in any database, dropped ones too.
	UID string
	// AppendOnly is set for a sink that will never get a deletion.
	AppendOnly bool

	// Name is the object's name when it was created.
	Name string
	// Key is the PRIMARY KEY of a source. Each of its rows then replaces the one with the
	// same key, and a row of weight -1 deletes it. Only the key of such a row is read.
	Key []int
	// Metadata has, by place in Fields, the name in each FROM METADATA 'name'. The source
	// fills those columns itself. Unless it is a MetadataSource, they are refused.
	Metadata map[int]string
	// Memo is what Preparer.Prepare returned.
	Memo []byte
	// Model is set for a generator that follows a model. It returns a copy of that as it is now, or nil while it is empty.
	Model func() (*ml.Model, error)
	// Secrets are the values in Options that no error may show.
	Secrets []string
	// Internal is set if the server made the object for itself. Only then may the connector's name have a space.
	Internal bool
}

// Push is the connector of sources that are handed their rows.
const Push = "push"

// A factory checks a configuration and performs no I/O.
type (
	// SourceFactory makes a source.
	SourceFactory func(Config) (Source, error)
	// SinkFactory makes a sink.
	SinkFactory func(Config) (Sink, error)
)

var (
	sources = map[string]SourceFactory{}
	sinks   = map[string]SinkFactory{"blackhole": newBlackhole, "program": newBlackhole}
)

// RegisterSource makes connector = 'name' available to CREATE SOURCE. Call it
// from an init function. It panics if the name is taken.
func RegisterSource(name string, f SourceFactory) { register(sources, name, f) }

// RegisterSink makes connector = 'name' available to CREATE SINK. Call it from
// an init function. It panics if the name is taken.
func RegisterSink(name string, f SinkFactory) { register(sinks, name, f) }

// NewSource makes the source that the option "connector" names.
func NewSource(c Config) (_ FullSource, err error) {
	g := guard{c.Secrets}
	defer g.mend(&err)
	f, err := find(sources, "source", c)
	if err != nil {
		return nil, err
	}
	source, err := f(c)
	if err != nil {
		return nil, err
	}
	return containedSource{guard: g, source: source, bounded: source.Bounded()}, checkMetadata(c, source)
}

func checkMetadata(c Config, source Source) error {
	var known map[string][]types.Kind
	if s, ok := source.(MetadataSource); ok {
		known = s.Metadata()
	}
	for _, column := range slices.Sorted(maps.Keys(c.Metadata)) {
		name, f := c.Metadata[column], c.Fields[column]
		switch kinds := known[name]; {
		case len(known) == 0:
			return sqlerr.Unsupported("FROM METADATA with this connector", "Put the value in the data.")
		case kinds == nil:
			return sqlerr.Invalid("unknown metadata %q", name).WithHint("Valid names are: %s.", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		case !slices.Contains(kinds, f.Type.Kind) || f.Type.Limited:
			return sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s, and metadata %q needs one of %v", f.Name, f.Type, name, kinds)
		}
	}
	return nil
}

// NewSink makes the sink that the option "connector" names.
func NewSink(c Config) (_ FullSink, err error) {
	g := guard{c.Secrets}
	defer g.mend(&err)
	f, err := find(sinks, "sink", c)
	if err != nil {
		return nil, err
	}
	sink, err := f(c)
	switch {
	case err != nil:
		return nil, err
	case sink == Discard:
		return Discard, nil
	}
	return containedSink{g, sink}, nil
}

func register[F SourceFactory | SinkFactory](registry map[string]F, name string, f F) {
	if _, taken := registry[name]; taken {
		panic("connectors: " + name + " is registered twice")
	}
	registry[name] = f
}

func find[F SourceFactory | SinkFactory](registry map[string]F, role string, c Config) (F, error) {
	name, hidden := strings.ToLower(c.Options.String("connector", "")), func(name string) bool { return !c.Internal && strings.Contains(name, " ") }
	if f, ok := registry[name]; ok && !hidden(name) {
		return f, nil
	}
	err := sqlerr.New(sqlerr.FeatureNotSupported, "there is no %s connector %q", role, name)
	if name == "" {
		err = sqlerr.Invalid(`option "connector" is required`)
	}
	return nil, err.WithHint("The %s connectors are: %s.", role, strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(registry)), hidden), ", "))
}
