package ml

// dice is a source of chance whose whole state is one number (SplitMix64).
type dice uint64

const diceStep = 0x9e3779b97f4a7c15

// diceAfter returns the dice that began at 0, as they are after some throws.
func diceAfter(throws uint64) dice { return dice(throws * diceStep) }

func (d *dice) next() uint64 {
	*d += diceStep
	z := uint64(*d)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// uniform returns a number that is at least 0 and below 1.
func (d *dice) uniform() float64 { return float64(d.next()>>11) / (1 << 53) }
