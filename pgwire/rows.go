package pgwire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// maxRowBytes keeps a row's length well within the 32 bits that carry it.
const maxRowBytes = 1 << 30

// formats is a list of format codes as Bind gives it: none for all text, one
// for all values, or one for each.
type formats []int16

// formatsOf returns the formats of rows for which no Bind has chosen any.
func formatsOf(r *session.Result) formats {
	if r.Binary {
		return formats{pgproto3.BinaryFormat}
	}
	return nil
}

func (f formats) of(i int) int16 {
	switch len(f) {
	case 0:
		return pgproto3.TextFormat
	case 1:
		return f[0]
	default:
		return f[i]
	}
}

func (f formats) check(n int, what string) error {
	if len(f) > 1 && len(f) != n {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d formats for %d %s", len(f), n, what)
	}
	for _, code := range f {
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return sqlerr.Invalid("unsupported format code: %d", code)
		}
	}
	return nil
}

// wireKind returns the kind that clients are told of, which every driver knows.
func wireKind(k types.Kind) types.Kind {
	switch k {
	case types.Unknown:
		return types.Text
	case types.Model:
		return types.Bytea
	default:
		return k
	}
}

func rowDescription(fields []types.Field, origins []session.Origin, f formats) *pgproto3.RowDescription {
	described := make([]pgproto3.FieldDescription, len(fields))
	for i, field := range fields {
		described[i] = pgproto3.FieldDescription{
			Name:         []byte(cString(field.Name)),
			DataTypeOID:  wireKind(field.Type.Kind).OID(),
			DataTypeSize: typeLength(field.Type.Kind),
			TypeModifier: field.Type.Modifier(),
			Format:       f.of(i),
		}
		if origins != nil {
			described[i].TableOID, described[i].TableAttributeNumber = origins[i].Relation, origins[i].Column
		}
	}
	return &pgproto3.RowDescription{Fields: described}
}

// rowEncoder appends the message that carries one row. Rows go from columns
// straight into the output, without pgproto3's slice for each value.
type rowEncoder interface {
	appendRow(dst []byte, columns []*column.Vector, row int) []byte
}

// dataRowEncoder writes DataRow messages.
type dataRowEncoder struct {
	formats formats
	zone    *time.Location
}

func (e *dataRowEncoder) appendRow(dst []byte, columns []*column.Vector, row int) []byte {
	dst, message := beginMessage(dst, 'D')
	return endMessage(e.appendValues(dst, columns, row), message)
}

func (e *dataRowEncoder) appendValues(dst []byte, columns []*column.Vector, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(columns)))
	for i, v := range columns {
		dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32) // the length of NULL, -1
		if v.IsNull(row) {
			continue
		}
		start := len(dst)
		if e.formats.of(i) == pgproto3.BinaryFormat {
			dst = appendBinary(dst, v, row)
		} else {
			dst = v.FormatText(dst, row, e.zone)
		}
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	return dst
}

// beginMessage appends a message's header and returns where its length goes.
func beginMessage(dst []byte, kind byte) ([]byte, int) {
	return append(dst, kind, 0, 0, 0, 0), len(dst) + 1
}

func endMessage(dst []byte, lengthAt int) []byte {
	binary.BigEndian.PutUint32(dst[lengthAt:], uint32(len(dst)-lengthAt))
	return dst
}
