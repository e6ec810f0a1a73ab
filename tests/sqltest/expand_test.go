package sqltest

import "testing"

// A copy of the argument in each of its rows would be some terabytes.
func TestALongArgumentIsNotRepeated(t *testing.T) {
	t.Parallel()
	f := fleet{t, Start(t, Config{})}
	f.Cluster.Run("CREATE TABLE long AS SELECT string_to_array(repeat('abcdefghi,', 500000), ',') AS a", "SET statement_timeout = '1min'")
	f.want("SELECT count(*), sum(length(part)) FROM long, unnest(a) AS part", `^500001 \| 4500000$`)
	f.want("SELECT count(x), count(y) FROM long, unnest(a, ARRAY[1, 2]) AS z (x, y)", `^500001 \| 2$`)
}
