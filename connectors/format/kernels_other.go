//go:build !amd64 || purego

package format

func (w *walk) run() { w.runPortable() }

func readDigits(out []int64, text []byte, values []value) int {
	return readDigitsPortable(out, text, values)
}

func copyTexts(data []byte, offsets []int64, text []byte, values []value) int {
	return copyTextsPortable(data, offsets, text, values)
}
