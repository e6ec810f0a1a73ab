// Package sqlerr is the error that users see: a message with a SQLSTATE and,
// where it helps, a hint and a position in the statement.
//
// It is offered as far as the registration APIs of udf, ml and connectors use it.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
)

// Error is a failure that can be reported to a Postgres client.
type Error struct {
	Code    Code
	Message string
	Detail  string `json:",omitempty"`
	Hint    string `json:",omitempty"`
	// Context says what was being done, such as which line of a COPY was being read.
	Context string `json:",omitempty"`
	// Object is what a violated constraint belongs to.
	Object Object `json:",omitzero"`
	// Position is one more than the byte offset of the fault in the statement
	// text, or 0 if there is none. The wire protocol converts it to characters.
	Position int `json:",omitempty"`
}

// Object names a place in the database, for programs that act on an error.
type Object struct{ Schema, Table, Column, Constraint string }

// New returns an error with the given SQLSTATE.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid is New for a value that an option or a parameter cannot have.
func Invalid(format string, args ...any) *Error { return New(InvalidParameterValue, format, args...) }

// Unsupported reports valid SQL that Headwater cannot run. The hint says what
// to do instead.
func Unsupported(what, hint string) *Error {
	return &Error{Code: FeatureNotSupported, Message: what + " is not supported", Hint: hint}
}

func (e *Error) Error() string { return e.Message }

// WithHint returns a copy of e that carries advice.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// WithDetail returns a copy of e that carries a second, longer message.
func (e *Error) WithDetail(format string, args ...any) *Error {
	c := *e
	c.Detail = fmt.Sprintf(format, args...)
	return &c
}

// WithContext returns a copy of e that says where it arose.
func (e *Error) WithContext(format string, args ...any) *Error {
	c := *e
	c.Context = fmt.Sprintf(format, args...)
	return &c
}

// About returns a copy of e that names the object at fault.
func (e *Error) About(o Object) *Error {
	c := *e
	c.Object = o
	return &c
}

// At returns a copy of e at the given position, unless e already has one.
func (e *Error) At(position int) *Error {
	c := *e
	if c.Position == 0 {
		c.Position = position
	}
	return &c
}

// From gives any non-nil error a SQLSTATE. Text that wrapping added is kept.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		c := *e
		c.Message = err.Error()
		return &c
	}
	if errors.Is(err, context.Canceled) {
		return New(QueryCanceled, "canceling statement due to user request")
	}
	return New(Internal, "%v", err)
}

// Is reports whether err has the given SQLSTATE.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}
