package column

import (
	"cmp"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/types"
)

func TestCompareFollowsPostgresOrder(t *testing.T) {
	for k, order := range map[types.Kind]string{
		types.Bool:      "f < t",
		types.Int8:      "-9223372036854775808 < 0 < 9223372036854775807",
		types.Float8:    "-inf < -1 < -0 = 0 < inf < nan",
		types.Numeric:   "-inf < -1e30 < 1.0 = 1.00 < 1.01 < 1e30 < inf < nan",
		types.Text:      " < Z < a < ab < é",
		types.Timestamp: "-infinity < 0001-01-01 BC < epoch < infinity",
		types.Interval:  "-1 us < 24 hours = 1 day < 30 days = 1 mon < 1 year < 361 days",
	} {
		v := NewVector(k.Type())
		var ranks []int
		for rank, equals := range strings.Split(order, " < ") {
			for text := range strings.SplitSeq(equals, " = ") {
				if err := v.AppendText([]byte(text), nil); err != nil {
					t.Fatal(err)
				}
				ranks = append(ranks, rank)
			}
		}
		for i := range ranks {
			for j := range ranks {
				if got, want := Compare(v, i, v, j), cmp.Compare(ranks[i], ranks[j]); got != want {
					t.Errorf("%s: %s against %s gives %d, want %d", k, v.FormatText(nil, i, nil), v.FormatText(nil, j, nil), got, want)
				}
			}
		}
	}
}
