// Package registry finds the schemas of Avro and Protobuf messages: in a statement's options,
// or in a schema registry that speaks Confluent's protocol. It is not offered as a Go API.
//
// With a registry, each message starts with five bytes that name the writer's schema:
//
//	0, then the schema's ID as a big-endian uint32
//
// The reader's schema gives names and defaults. It is the option "schema", or else the
// subject's latest version at the time when the source was created.
package registry

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Language is the registry's name for a kind of schema.
type Language string

// The languages.
const (
	Avro     Language = "AVRO"
	Protobuf Language = "PROTOBUF"
)

// Schema is the text of a schema, with all that it refers to.
type Schema struct {
	Text string
	// Imports has each schema after those that it refers to.
	Imports []Import `json:",omitempty"`
}

// Import is a schema that another refers to by name.
type Import struct{ Name, Text string }

// CheckSize refuses a schema that is too long to be parsed safely.
func (s Schema) CheckSize() error {
	if len(s.Text) > maxSchemaBytes || slices.ContainsFunc(s.Imports, func(i Import) bool { return len(i.Text) > maxSchemaBytes }) {
		return fmt.Errorf("it is longer than %d MiB", maxSchemaBytes>>20)
	}
	return nil
}

// Origin is where the schemas of one part of a source's or sink's messages come from.
type Origin struct {
	// Inline is the option "schema".
	Inline string

	part     format.Part
	language Language
	client   *client
	subject  string
}

// ReadOrigin reads the options for a part. It asks for all of them before it judges any.
func ReadOrigin(p format.Part, language Language) (o *Origin, err error) {
	r := p.Config.Options
	o = &Origin{part: p, language: language, Inline: r.String(p.Option("schema"), "")}
	if p.Topic != "" {
		if o.subject = p.Topic + "-value"; p.IsKey {
			o.subject = p.Topic + "-key"
		}
	}
	o.subject = r.String(p.Option("subject"), o.subject)
	if o.client, err = readClient(r); err != nil {
		return nil, err
	}
	if o.client == nil && o.Inline == "" {
		return nil, sqlerr.Invalid(`%s = '%s' needs the option "registry" or the option %q`,
			p.Option("format"), strings.ToLower(string(language)), p.Option("schema"))
	}
	return o, nil
}

// Framed reports whether messages start with the ID of a schema.
func (o *Origin) Framed() bool { return o.client != nil }

// BadSchema returns the error of a reader's or a sink's schema that cannot be used.
func (o *Origin) BadSchema(cause error) error {
	if o.Inline != "" {
		return sqlerr.Invalid("option %q cannot be used: %v", o.part.Option("schema"), cause)
	}
	return sqlerr.Invalid("the schema of subject %q cannot be used: %v", o.subject, cause)
}

// ReaderSchema returns the reader's schema, whose Text is empty if none is known yet.
func (o *Origin) ReaderSchema() (s Schema, err error) {
	if o.Inline != "" || o.part.Memo == "" {
		return Schema{Text: o.Inline}, nil
	}
	err = json.Unmarshal([]byte(o.part.Memo), &s)
	return s, err
}

// FindReaderSchema returns the reader's schema for a new source, and the memo from which
// ReaderSchema will give it again. The Text is empty if the source can do without.
func (o *Origin) FindReaderSchema(ctx context.Context) (s Schema, memo string, err error) {
	needed := len(o.part.Fields) == 0
	switch {
	case o.Inline != "":
		return Schema{Text: o.Inline}, "", nil
	case o.subject == "" && needed:
		return s, "", o.noSubject()
	case o.subject == "":
		return s, "", nil
	}
	e, err := o.client.call(ctx, versionsPath(o.subject)+"/latest", nil)
	switch absent := refusedWith(err, subjectNotFound); {
	case absent && needed:
		return s, "", sqlerr.New(sqlerr.UndefinedObject, "the schema registry has no subject %q to take the columns from", o.subject).
			WithHint(`Declare the columns, or set the option "subject".`)
	case absent:
		return s, "", nil
	case err != nil:
		return s, "", err
	}
	if err := o.checkLanguage(e); err != nil {
		return s, "", o.BadSchema(err)
	}
	if s, err = o.client.withImports(ctx, e); err != nil {
		return s, "", err
	}
	text, err := json.Marshal(s)
	return s, string(text), err
}

func (o *Origin) noSubject() error {
	return sqlerr.Invalid("option %q is required, since there is no one topic to name it after", o.part.Option("subject"))
}

func (o *Origin) checkLanguage(e entry) error {
	if found := cmp.Or(e.Type, string(Avro)); found != string(o.language) {
		return fmt.Errorf("it is written in %.20q, and %s is '%s'", found, o.part.Option("format"), strings.ToLower(string(o.language)))
	}
	return nil
}

// CheckSink returns an error if a sink would not know where to register its schema.
func (o *Origin) CheckSink() error {
	if o.Framed() && o.subject == "" {
		return o.noSubject()
	}
	return nil
}

// Register gives a sink's schema to the registry, and returns the bytes that start each
// message. There are none without a registry.
func (o *Origin) Register(ctx context.Context, text string) ([]byte, error) {
	if !o.Framed() {
		return nil, nil
	}
	e := entry{Schema: text}
	if o.language != Avro { // registries older than the field know only Avro
		e.Type = string(o.language)
	}
	body, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	// Looking first lets a sink work with an account that may only read.
	if e, err = o.client.call(ctx, strings.TrimSuffix(versionsPath(o.subject), "/versions"), body); err != nil {
		if _, answered := errors.AsType[*refusal](err); answered {
			e, err = o.client.call(ctx, versionsPath(o.subject), body)
		}
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		return nil, sqlerr.New(sqlerr.IOError, "cannot register the schema of subject %q: %v", o.subject, r)
	}
	return binary.BigEndian.AppendUint32([]byte{0}, e.ID), err
}

// maxCached bounds the writers' schemas that a source keeps.
const maxCached = 1000

// Cache keeps the writers' schemas of one part in compiled form. Goroutines may share it.
type Cache[T any] struct {
	origin  *Origin
	compile func(Schema) (T, error)

	mu   sync.RWMutex
	byID map[uint32]compiled[T]
}

type compiled[T any] struct {
	schema T
	err    error
}

// NewCache returns a cache that calls compile, perhaps from several goroutines, for the
// schemas that it has not met.
func NewCache[T any](o *Origin, compile func(Schema) (T, error)) *Cache[T] {
	return &Cache[T]{origin: o, compile: compile, byID: map[uint32]compiled[T]{}}
}

var errNoFrame = errors.New("the message does not start with a zero byte and a schema's ID; " +
	`if its producer uses no registry, give the option "schema" in place of "registry"`)

// Writer returns the schema that a message was written with, and the rest of the message.
func (c *Cache[T]) Writer(ctx context.Context, message []byte) (schema T, rest []byte, err error) {
	var id uint32
	if c.origin.Framed() {
		if len(message) < 5 || message[0] != 0 {
			return schema, nil, errNoFrame
		}
		id, message = binary.BigEndian.Uint32(message[1:]), message[5:]
	}
	c.mu.RLock()
	found, ok := c.byID[id]
	c.mu.RUnlock()
	if !ok {
		if found, err = c.fetch(ctx, id); err != nil {
			return schema, nil, err
		}
		c.mu.Lock()
		if len(c.byID) >= maxCached {
			clear(c.byID)
		}
		c.byID[id] = found
		c.mu.Unlock()
	}
	return found.schema, message, found.err
}

// fetch returns an error of its own for what may be otherwise next time.
func (c *Cache[T]) fetch(ctx context.Context, id uint32) (found compiled[T], err error) {
	o := c.origin
	if !o.Framed() {
		found.schema, found.err = c.compile(Schema{Text: o.Inline})
		return found, nil
	}
	var e entry
	if int32(id) >= 0 { // the registry could not even parse the rest
		e, err = o.client.call(ctx, "/schemas/ids/"+strconv.Itoa(int(id)), nil)
	}
	if int32(id) < 0 || refusedWith(err, schemaNotFound) {
		return found, fmt.Errorf("the schema registry has no schema with ID %d", id)
	}
	var s Schema
	if err == nil {
		s, err = o.client.withImports(ctx, e)
	}
	if err != nil {
		return found, format.Unavailable(err)
	}
	if err = o.checkLanguage(e); err == nil {
		found.schema, err = c.compile(s)
	}
	if err != nil {
		found.err = fmt.Errorf("schema %d cannot be used: %w", id, err)
	}
	return found, nil
}
