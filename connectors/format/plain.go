package format

import (
	"slices"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// appendPlain appends values to v, which may be nil, for as long as they are of the kind that
// programs write. It returns how many that was.
func (f *field) appendPlain(v *column.Vector, text []byte, values []value) int {
	switch {
	case v == nil && f.class == textClass:
		return countFrom(plain, values)
	case v == nil && f.Type.Kind == types.Int8 && countFrom(integer, values) == len(values):
		return len(values)
	case f.class == textClass:
		return appendPlainTexts(v, text, values)
	case f.class == intClass:
		return f.appendPlainInts(f.target(v), text, values)
	case f.class == floatClass:
		return f.appendPlainFloats(v, text, values)
	case f.class == timeClass:
		return f.appendPlainTimes(f.target(v), text, values)
	default:
		return 0
	}
}

// countFrom counts the leading values that have a form, or a later one.
func countFrom(least form, values []value) int {
	rest := values
	for len(rest) > 4 && rest[0].form >= least && rest[1].form >= least && rest[2].form >= least && rest[3].form >= least {
		rest = rest[4:]
	}
	for len(rest) > 0 && rest[0].form >= least {
		rest = rest[1:]
	}
	return len(values) - len(rest)
}

func appendPlainTexts(v *column.Vector, text []byte, values []value) (n int) {
	for ; n < len(values) && values[n].form >= plain; n++ {
		v.AppendBytes(text[values[n].start:values[n].end])
		if rest := values[n+1:]; len(rest) > 0 {
			if cap(v.Data)-len(v.Data) < 2*copyStride {
				v.Data = slices.Grow(v.Data, len(v.Data)+2*copyStride) // append's smaller steps leave far more garbage
			}
			offsets := slices.Grow(v.Offsets, len(rest))
			copied := copyTexts(v.Data, offsets[len(offsets):cap(offsets)], text, rest)
			v.Offsets, n = offsets[:len(offsets)+copied], n+copied
			v.Data = v.Data[:v.Offsets[len(v.Offsets)-1]]
		}
	}
	return n
}

// copyStride is how many bytes the assembly may copy at a time.
const copyStride = 128

// copyTextsPortable copies plain values into the spare capacity of data, and notes where each
// ends. It stops within a stride of the end of that or of text, and returns how many it copied.
func copyTextsPortable(data []byte, offsets []int64, text []byte, values []value) int {
	for i := range values {
		val := &values[i]
		if val.form < plain || int(val.end)+copyStride > len(text) || len(data)+int(val.end-val.start)+copyStride > cap(data) {
			return i
		}
		data = append(data, text[val.start:val.end]...)
		offsets[i] = int64(len(data))
	}
	return len(values)
}

func (f *field) appendPlainInts(v *column.Vector, text []byte, values []value) (n int) {
	ints := slices.Grow(v.Ints, len(values))
	out := ints[len(ints):][:len(values)]
	for ; n < len(values); n++ {
		if len(values)-n >= 2 {
			n += readDigits(out[n:], text, values[n:])
		}
		if n == len(values) || values[n].form < plain {
			break
		}
		x, ok := shortInteger(text[values[n].start:values[n].end])
		if !ok {
			break
		}
		out[n] = x
	}
	if f.Type.Kind != types.Int8 {
		if beyond := slices.IndexFunc(out[:n], func(x int64) bool { return x < f.lo || x > f.hi }); beyond >= 0 {
			n = beyond
		}
	}
	v.Ints = ints[:len(ints)+n]
	return n
}

// readDigitsPortable converts pairs of plain values for as long as both are 1 to 16 digits, and
// end at least 16 bytes into the text. It returns how many values it converted.
func readDigitsPortable(out []int64, text []byte, values []value) int {
	for i := range values[:len(values)&^1] {
		val := &values[i]
		end, size := int(val.end), int(val.end-val.start)
		if val.form < plain || end < 16 || size < 1 || size > 16 {
			return i &^ 1
		}
		n, ok := lastDigits(wordAt(text, end-8), min(size, 8))
		if size > 8 {
			high, highOK := lastDigits(wordAt(text, end-16), size-8)
			n, ok = n+high*1e8, ok && highOK
		}
		if out[i] = n; !ok {
			return i &^ 1
		}
	}
	return len(values) &^ 1
}

// startsAsNumber keeps the words for NULL from a parser, whose refusal would cost far more.
func (val *value) startsAsNumber(text []byte) bool {
	return val.form >= plain && val.end > val.start && (isDigit(text[val.start]) || text[val.start] == '-')
}

func (f *field) appendPlainFloats(v *column.Vector, text []byte, values []value) int {
	for i := range values {
		if val := &values[i]; !val.startsAsNumber(text) || f.appendText(v, text[val.start:val.end]) != nil {
			return i
		}
	}
	return len(values)
}

func (f *field) appendPlainTimes(v *column.Vector, text []byte, values []value) int {
	for i := 0; i < len(values); i++ {
		val := &values[i]
		if !val.startsAsNumber(text) || val.form > plain && f.epochUnit == "" || f.appendTime(v, text[val.start:val.end]) != nil {
			return i
		}
		repeats, ints, time := countRepeats(text, values[i:]), v.Ints, f.lastTime
		for range repeats {
			ints = append(ints, time)
		}
		v.Ints, i = ints, i+repeats
	}
	return len(values)
}

// countRepeats counts some of the values that follow the first and are the same. It compares
// texts of 16 to 32 bytes, by their two ends.
func countRepeats(text []byte, values []value) int {
	const half = 16
	first, rest := values[0], values[1:]
	size := int(first.end - first.start)
	if size < half || size > 2*half {
		return 0
	}
	head, tail := [half]byte(text[first.start:]), [half]byte(text[first.end-half:])
	for i := range rest {
		val := &rest[i]
		start, end := int(uint32(val.start)), int(uint32(val.end))
		if val.form != first.form || end-start != size ||
			*(*[half]byte)(text[end-half : end : end]) != tail || *(*[half]byte)(text[start : start+half : start+half]) != head {
			return i
		}
	}
	return len(rest)
}
