package udf

import (
	"bytes"
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errBinOrigin = sqlerr.New(sqlerr.DatetimeOverflow, "origin out of range")
	errBinStride = sqlerr.New(sqlerr.DatetimeOverflow, "stride must be greater than zero")
	errBinMonths = sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years").
			WithHint("Use date_trunc.")
)

func init() {
	for _, k := range (kindList{types.Timestamp, types.Timestamptz}) {
		builtin("date_trunc", kindList{types.Text, k}, k, dateTrunc(k))
		builtin("date_bin", kindList{types.Interval, k, k}, k, perRow(dateBin))
	}
	builtin("date_trunc", kindList{types.Text, types.Timestamptz, types.Text}, types.Timestamptz, dateTrunc(types.Timestamptz))
	builtin("date_trunc", kindList{types.Text, types.Interval}, types.Interval, perRowWithState(func() rowFunc {
		named := truncationUnit(types.Interval)
		return func(r *kernelRow) error {
			unit, err := named.get(r, 0)
			if err != nil {
				return err
			}
			return r.putSpan(truncateInterval(r.span(1), unit), nil)
		}
	}))
}

func errUnitUnknown(name []byte, k types.Kind) error {
	return sqlerr.Invalid(`unit "%.63s" not recognized for type %s`, bytes.ToLower(name), k)
}

func errUnitUnsupported(name []byte, k types.Kind) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, `unit "%.63s" not supported for type %s`, bytes.ToLower(name), k)
}

func truncationUnit(k types.Kind) preparedArg[types.Unit] {
	return preparedArg[types.Unit]{prepare: func(name []byte) (types.Unit, error) {
		switch field := timeFieldByName(name); {
		case field.isZone(), field == timeField(types.Week) && k == types.Interval:
			return 0, errUnitUnsupported(name, k)
		case field == 0, field > timeField(types.Millennium):
			return 0, errUnitUnknown(name, k)
		default:
			return types.Unit(field), nil
		}
	}}
}

func dateTrunc(k types.Kind) func() Kernel {
	return perRowWithState(func() rowFunc {
		namedUnit, namedZone := truncationUnit(k), preparedArg[*time.Location]{prepare: types.FindZone}
		return func(r *kernelRow) (err error) {
			if types.IsInfinite(r.int(1)) {
				return r.putInt(r.int(1), nil)
			}
			zone := r.zoneFor(k)
			if len(r.args) > 2 {
				if zone, err = namedZone.get(r, 2); err != nil {
					return err
				}
			}
			unit, err := namedUnit.get(r, 0)
			if err != nil {
				return err
			}
			return r.putInt(truncateTimestamp(r.int(1), unit, zone))
		}
	})
}

func truncateTimestamp(micros int64, unit types.Unit, zone *time.Location) (int64, error) {
	local := micros + types.ZoneOffset(micros, zone)
	if unit < types.Day {
		// The offset is kept, so the two passes of a repeated hour stay apart.
		_, excess := types.FloorDiv(local, unit.Micros())
		return checkTimestampRange(micros - excess)
	}
	date, _ := types.FloorDiv(local, types.MicrosPerDay)
	if unit == types.Week {
		date -= isoWeekday(date) - 1
	} else if unit > types.Week {
		year, month, _ := types.SplitDate(date)
		var first int64 // decades start in a year 0, but centuries in a year 1
		if unit >= types.Century {
			first = 12
		}
		months := year*12 + month - 1
		_, excess := types.FloorDiv(months-first, unit.Months())
		year, month = types.FloorDiv(months-excess, 12)
		date = types.DateOf(year, month+1, 1)
	}
	start, ok := types.LocalTimestamp(date, 0, zone)
	if !ok {
		return 0, types.ErrTimestampRange
	}
	return start, nil
}

func truncateInterval(s types.Span, unit types.Unit) types.Span {
	switch {
	case unit < types.Day:
		s.Micros -= s.Micros % unit.Micros()
		return s
	case unit == types.Day:
		return types.Span{Months: s.Months, Days: s.Days}
	default:
		return types.Span{Months: s.Months - s.Months%int32(unit.Months())}
	}
}

func dateBin(r *kernelRow) error {
	span, micros, origin := r.span(0), r.int(1), r.int(2)
	stride, strideFits := span.Fixed()
	distance, distanceFits := types.SubInts(micros, origin)
	switch {
	case types.IsInfinite(micros):
		return r.putInt(micros, nil)
	case types.IsInfinite(origin):
		return errBinOrigin
	case span.Months != 0:
		return errBinMonths
	case strideFits && stride <= 0:
		return errBinStride
	case !strideFits, !distanceFits:
		return types.ErrIntervalRange
	}
	_, excess := types.FloorDiv(distance, stride)
	if start, ok := types.SubInts(micros, excess); ok {
		return r.putInt(checkTimestampRange(start))
	}
	return types.ErrTimestampRange
}
