package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// absent is the cell of a figure that was not measured.
const absent = "-"

// table begins one. All columns but the first are figures.
func (b *bench) table(headings ...string) {
	fmt.Fprintln(b.out)
	b.row(headings...)
	fmt.Fprintf(b.out, "|---|%s\n", strings.Repeat("--:|", len(headings)-1))
}

func (b *bench) row(cells ...string) { fmt.Fprintf(b.out, "| %s |\n", strings.Join(cells, " | ")) }

func (b *bench) note(format string, args ...any) { fmt.Fprintf(b.out, "\n"+format+"\n", args...) }

// count spells a number with commas.
func count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// rate keeps three digits. Like ratio, it takes NaN for a figure that was not measured.
func rate(x float64) string {
	if math.IsNaN(x) {
		return absent
	}
	unit := math.Pow(10, max(math.Floor(math.Log10(x))-2, 0))
	return count(int64(math.Round(x/unit) * unit))
}

func ratio(x float64) string {
	if math.IsNaN(x) {
		return absent
	}
	return fmt.Sprintf("%.2f", x)
}

func mebibytes(bytes int64) string   { return count(bytes>>20) + " MiB" }
func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
func millis(d time.Duration) string  { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// mean is the geometric mean of the numbers that it has noted.
type mean struct{ logs, n float64 }

// of notes a number, and returns it.
func (m *mean) of(x float64) float64 {
	m.logs, m.n = m.logs+math.Log(x), m.n+1
	return x
}

func (m *mean) value() float64 { return math.Exp(m.logs / m.n) }
