package main

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"time"
)

// digest stands for a bag of rows, so that millions can be compared without leaving the server.
// Each row is spelled with | between its values, and adds the number that the first nine decimal
// digits of its MD5 make.
type digest struct{ rows, sum int64 }

// digestOf is the query that computes one, of some columns of a relation.
func digestOf(columns, relation string) string {
	return fmt.Sprintf(`SELECT count(*) AS n, coalesce(sum(('0' || left(translate(md5(concat_ws('|', %s)), 'abcdef', ''), 9))::int8), 0)::int8 AS total
		FROM %s`, columns, relation)
}

// add counts the row that a format spells.
func (d *digest) add(format string, values ...any) {
	var line [512]byte
	var text [2 * md5.Size]byte
	hash := md5.Sum(fmt.Appendf(line[:0], format, values...))
	hex.Encode(text[:], hash[:])
	number, digits := int64(0), 0
	for _, c := range text {
		if c <= '9' && digits < 9 {
			number, digits = 10*number+int64(c-'0'), digits+1
		}
	}
	d.rows, d.sum = d.rows+1, d.sum+number
}

// Times in rows are in microseconds. firstTime is the start of 2025, where the generator's begin too.
const (
	second    = 1_000_000
	firstTime = 1_735_689_600 * second
)

// stamp spells a timestamp as SQL does.
func stamp(micros int64) string {
	return time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05.999999")
}

// want runs a query that gives a digest, and compares that.
func (s session) want(ctx context.Context, query string, want digest) error {
	var got digest
	err := s.conn.QueryRow(ctx, query).Scan(&got.rows, &got.sum)
	if err == nil && got != want {
		err = fmt.Errorf("wrong result: %d rows with the digest %d, and not %d with %d", got.rows, got.sum, want.rows, want.sum)
	}
	return err
}
