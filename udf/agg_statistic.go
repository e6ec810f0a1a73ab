package udf

import (
	"github.com/headwater-sql/headwater/sql/types"
)

// statistic is what an accumulator makes of a count, a sum and a sum of squares.
// The zero value is the sum itself.
type statistic struct {
	mean bool
	// spread asks for the variance, of a sample or else of a population, or for
	// its root.
	spread, sample, root bool
}

// undefined reports whether so many values have no such statistic.
func (s statistic) undefined(count int64) bool { return count <= 0 || s.sample && count == 1 }

// degrees returns what a variance divides by.
func (s statistic) degrees(count int64) int64 {
	if s.sample {
		return count - 1
	}
	return count
}

func init() {
	for name, stat := range map[string]statistic{
		"sum":         {},
		"avg":         {mean: true},
		"var_pop":     {spread: true},
		"var_samp":    {spread: true, sample: true},
		"variance":    {spread: true, sample: true},
		"stddev_pop":  {spread: true, root: true},
		"stddev_samp": {spread: true, sample: true, root: true},
		"stddev":      {spread: true, sample: true, root: true},
	} {
		registerStatistic(name, stat)
	}
}

func registerStatistic(name string, stat statistic) {
	isSum := stat == statistic{}
	decimal := func(Setup) Accumulator { return &decimalSummer{stat: stat} }
	for _, kind := range []types.Kind{types.Int2, types.Int4, types.Int8} {
		result := types.Numeric
		if isSum && kind != types.Int8 {
			result = types.Int8
		}
		if stat.spread {
			registerUnary(name, kind, result, decimal)
		} else {
			registerUnary(name, kind, result, func(Setup) Accumulator { return &intSummer{stat: stat, result: result} })
		}
	}
	for _, kind := range []types.Kind{types.Float4, types.Float8} {
		result := types.Float8
		if isSum {
			result = kind
		}
		registerUnary(name, kind, result, func(Setup) Accumulator { return &floatSummer{stat: stat, result: result} })
	}
	registerUnary(name, types.Numeric, types.Numeric, decimal)
	if !stat.spread {
		registerUnary(name, types.Interval, types.Interval, func(Setup) Accumulator { return &spanSummer{stat: stat} })
	}
}
