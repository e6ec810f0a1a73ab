package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/tests/nexmark"
)

// escapedShare is that of the strings, times included, in which characters are escaped.
const escapedShare = 0.05

var untidily = layout{"untidy", usual.filesPerTable, spellUntidily}

// untidy holds the rate on the same rows, spelled carelessly, against that on the usual files.
func (b *bench) untidy(ctx context.Context) error {
	b.table("Query", "Clean, rows per CPU-second", "Untidy", "Ratio", "Target")
	const target = "at least 0.5"
	var allClean, allUntidy mean
	for _, q := range b.queries {
		clean, err := b.time(ctx, q, usual, b.events, launch{profile: "clean"})
		if err != nil {
			return err
		}
		untidy, err := b.time(ctx, q, untidily, b.events, launch{profile: "untidy"})
		if err != nil {
			return err
		}
		b.row(q.name, rate(allClean.of(clean.rate())), rate(allUntidy.of(untidy.rate())), ratio(untidy.rate()/clean.rate()), target)
	}
	b.row("Geometric mean", rate(allClean.value()), rate(allUntidy.value()), ratio(allUntidy.value()/allClean.value()), target)
	return nil
}

// spellUntidily gives each row its own order of keys, and up to two spaces on each side of a key or value.
func spellUntidily(t nexmark.Table, dst []byte, b *column.Batch, row int, dice *rand.Rand) []byte {
	spaces := func() string { return "  "[dice.IntN(3):] }
	for place, i := range dice.Perm(len(t.Fields)) {
		dst = append(append(dst, "{,"[min(place, 1)]), spaces()...)
		dst = append(strconv.AppendQuote(dst, t.Fields[i].Name), spaces()...)
		dst = append(append(dst, ':'), spaces()...)
		from := len(dst)
		if dst = nexmark.AppendValue(dst, b.Columns[i], row); dst[from] == '"' && dice.Float64() < escapedShare {
			dst = appendEscaped(dst[:from], string(dst[from+1:len(dst)-1]), dice)
		}
		dst = append(dst, spaces()...)
	}
	return append(dst, '}')
}

// appendEscaped quotes ASCII text, with up to three of its characters as \uXXXX and all slashes as \/.
func appendEscaped(dst []byte, text string, dice *rand.Rand) []byte {
	dst = append(dst, '"')
	x, y, z := dice.IntN(len(text)), dice.IntN(len(text)), dice.IntN(len(text))
	for i, c := range []byte(text) {
		switch {
		case i == x || i == y || i == z:
			dst = fmt.Appendf(dst, `\u%04x`, c)
		case c == '/':
			dst = append(dst, `\/`...)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
