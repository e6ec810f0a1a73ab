package main

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// This file has the views with large state. Their sizes count only the bytes of keys and values,
// whatever the server adds to hold them. Those are hashes, so they come in no order and do not repeat.
const (
	hashBytes = 2 * sha256.Size
	// A group has a hash for its key, three more, a count and a sum.
	groupBytes = 4*hashBytes + 16
	// A pair has two rows, each with a hash for its key, three more and a number.
	pairBytes = 2 * (4*hashBytes + 8)
)

const readResult = "SELECT * FROM result"

// stateful is a view named "result" that holds the digest of a large relation, and stores no more of it.
type stateful struct {
	setup, view string
	rows        int64
}

func numbers(name string, rows int64) string {
	return fmt.Sprintf("CREATE SOURCE %s (seq int8) WITH (connector = 'generator', rows = %d);", name, rows)
}

// hashed is a query with the columns key, payload and seq. The first two follow from an expression over a relation.
func hashed(n, relation string) string {
	hash := func(salt string) string {
		return fmt.Sprintf("encode(sha256(convert_to('%s' || (%s), 'UTF8')), 'hex')", salt, n)
	}
	return fmt.Sprintf("SELECT %s AS key, %s || %s || %s AS payload, seq FROM %s", hash("k"), hash("a"), hash("b"), hash("c"), relation)
}

// hashes returns that key and payload.
func hashes(n int64) (key, payload string) {
	hash := func(salt string) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, salt, n))) }
	return hash("k"), hash("a") + hash("b") + hash("c")
}

// grouping goes through the groups twice, so that each is changed long after it was made. Rows of the table "extra" count too.
func grouping(groups int64) stateful {
	input := hashed(fmt.Sprint("seq % ", groups), "(SELECT seq FROM numbers UNION ALL SELECT seq FROM extra) both_inputs")
	return stateful{
		setup: numbers("numbers", 2*groups) + "CREATE TABLE extra (seq int8)",
		view: "CREATE MATERIALIZED VIEW result AS " + digestOf("key, payload, n, total",
			"(SELECT key, max(payload) AS payload, count(*) AS n, sum(seq) AS total FROM ("+input+") input GROUP BY key) grouped"),
		rows: 2 * groups,
	}
}

// group is the digest of one of them, to which the table has added its number so many times.
func group(n, groups, extra int64) (d digest) {
	key, payload := hashes(n)
	d.add("%s|%s|%d|%d", key, payload, 2+extra, (2+extra)*n+groups)
	return d
}

func groupingAnswer(groups int64) digest {
	d := digest{rows: groups}
	for n := range groups {
		d.sum += group(n, groups, 0).sum
	}
	return d
}

// joining has the keys of its two sides in opposite orders, so that most rows wait long for their match.
func joining(pairs int64) stateful {
	return stateful{
		setup: numbers("rising", pairs) + numbers("falling", pairs),
		view: "CREATE MATERIALIZED VIEW result AS " + digestOf("a.key, a.payload, a.seq, b.payload, b.seq",
			fmt.Sprintf("(%s) a JOIN (%s) b ON a.key = b.key", hashed("seq", "rising"), hashed(fmt.Sprint(pairs-1, " - seq"), "falling"))),
		rows: 2 * pairs,
	}
}

func joiningAnswer(pairs int64) (d digest) {
	for n := range pairs {
		key, payload := hashes(n)
		d.add("%s|%s|%d|%s|%d", key, payload, n, payload, pairs-1-n)
	}
	return d
}

// build makes the view, and checks it.
func (s stateful) build(ctx context.Context, p *process, want digest) (measurement, error) {
	if err := p.exec(ctx, s.setup); err != nil {
		return measurement{}, err
	}
	m, err := p.measure(ctx, s.view, s.rows)
	if err == nil {
		err = p.want(ctx, readResult, want)
	}
	return m, err
}
