package generator

import (
	"math"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/types"
)

// The series of the kind "sensors", in the order that they are offered.
const (
	ts = iota
	seq
	sensorID
	sensorName
	stationName
	siteName
	temperature
	humidity
	vibration
	pm25
	power
	faulty
)

// cycleMicros is the length of the slow swing that all readings follow.
const cycleMicros = 10 * types.MicrosPerMinute

// sensors are machines that report in turn. Each has its own levels and its own
// phase in the cycle, and now and then it shakes.
type sensors struct {
	settings
	count int64
	key   uint64
}

func newSensors(s settings, opts *options.Reader) *sensors {
	return &sensors{
		settings: s,
		count:    opts.Int("sensors", 10, 1, 1_000_000_000),
		key:      xxh3.HashStringSeed(s.site, s.seed),
	}
}

func (m *sensors) series() []series {
	return []series{
		ts:          {name: "ts", class: instant},
		seq:         {name: "seq", class: number, greatest: max(m.rows-1, 0)},
		sensorID:    {name: "sensor_id", class: number, greatest: m.count},
		sensorName:  {name: "sensor", class: label, prefix: "sensor-", greatest: m.count},
		stationName: {name: "station", class: label, prefix: "station-", greatest: m.count},
		siteName:    {name: "site", class: label, prefix: m.site},
		temperature: {name: "temperature", class: number, scale: 2, greatest: 40_00},
		humidity:    {name: "humidity", class: number, scale: 1, greatest: 95_0},
		vibration:   {name: "vibration", class: number, scale: 3, greatest: 9_000},
		pm25:        {name: "pm25", class: number, scale: 1, greatest: 70_0},
		power:       {name: "power", class: number, scale: 2, greatest: 300_00},
		faulty:      {name: "faulty", class: flag},
	}
}

// fill keeps every value between 0 and its series' greatest, because all its
// noise is bounded.
func (m *sensors) fill(values [][]int64, first int64) {
	sensor := first % m.count
	for i := range values[seq] {
		row := first + int64(i)
		elapsed := m.elapsed(row)
		traits := mix(^m.key + uint64(sensor)*golden)
		swing := math.Sin(2 * math.Pi * (float64(elapsed%cycleMicros)/cycleMicros + fraction(traits)))
		dice := random(mix(m.key + uint64(row)*golden))

		heat := 18 + 8*fraction(traits>>16) + 4*swing + 0.5*dice.normal()
		shake := 1 + fraction(traits>>32) + 0.25*dice.normal()
		if jolt := dice.next(); fraction(jolt) < 0.1 {
			shake += 1 + 4*fraction(jolt>>16)
		}
		dust := 10 + 25*fraction(traits>>48)

		values[ts][i], values[seq][i] = m.start+elapsed, row
		values[sensorID][i], values[sensorName][i], values[stationName][i] = sensor+1, sensor+1, sensor+1
		values[temperature][i] = fixed(heat, 100)
		values[humidity][i] = fixed(55-1.5*(heat-22)+3*dice.normal(), 10)
		values[vibration][i] = fixed(shake, 1000)
		values[pm25][i] = fixed(dust*(1+0.3*swing+0.15*dice.normal()), 10)
		values[power][i] = fixed(40+2.5*heat+12*shake+2*dice.normal(), 100)
		values[faulty][i] = 0
		if shake+0.15*(heat-22)+0.2*dice.normal() > 3.5 {
			values[faulty][i] = 1
		}
		if sensor++; sensor == m.count {
			sensor = 0
		}
	}
}

// fixed rounds a positive x to a whole number of 1/unit.
func fixed(x, unit float64) int64 { return int64(x*unit + 0.5) }

// random is the SplitMix64 generator, which can start anywhere at no cost.
type random uint64

const golden = 0x9e3779b97f4a7c15

func (r *random) next() uint64 {
	*r += golden
	return mix(uint64(*r))
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// normal is the sum of four uniform values, scaled to a mean of 0 and a variance
// of 1. It is bell-shaped and lies within 3.47 of 0.
func (r *random) normal() float64 {
	const sqrt3 = 1.7320508075688772
	x := r.next()
	sum := x&0xffff + x>>16&0xffff + x>>32&0xffff + x>>48
	return (float64(int32(sum))/(1<<16) - 2) * sqrt3
}

// fraction makes a value from 0 up to 1 of the low 16 bits.
func fraction(bits uint64) float64 { return float64(uint16(bits)) / (1 << 16) }
