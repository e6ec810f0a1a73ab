package udf

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func itemsetRig(t *testing.T, support string, baskets ...string) aggregateRig {
	kinds := kindList{types.Text.Array(), types.Float8}
	return aggregateRig{t: t, Aggregate: FindAggregate("frequent_itemsets", kinds), args: []*column.Vector{
		columnOfTexts(t, kinds[0], baskets...), columnOfTexts(t, kinds[1], slices.Repeat([]string{support}, len(baskets))...),
	}}
}

// itemsetCounts returns the count of each itemset by its items, joined with "|".
func itemsetCounts(t *testing.T, result string) map[string]int {
	var sets []struct {
		Items []string
		Count int
	}
	if err := json.Unmarshal([]byte(result), &sets); err != nil {
		t.Fatal(result, err)
	}
	counts := map[string]int{}
	for _, set := range sets {
		counts[strings.Join(set.Items, "|")] = set.Count
	}
	return counts
}

func TestItemsetsOfAFewBaskets(t *testing.T) {
	g := itemsetRig(t, "0.5", `{b,a,a,NULL}`, `{a,b,c}`, `{a}`, `{}`, "NULL")
	const want = `[{"count": 3, "items": ["a"], "support": 0.75}, {"count": 2, "items": ["a", "b"], "support": 0.5}, {"count": 2, "items": ["b"], "support": 0.5}]`
	if got := g.result(g.add(g.create(false), g.everyRow()), 0); got != want {
		t.Errorf("got %s", got)
	}
}

func TestItemsetsRefuseAnExplosion(t *testing.T) {
	g := itemsetRig(t, "1", "{"+strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), ",")+"}")
	if got := g.result(g.add(g.create(false), g.everyRow()), 0); got != string(sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %.100s", got)
	}
}

func TestItemsetsStayBoundedAndClose(t *testing.T) {
	r, baskets, both := rand.New(rand.NewPCG(1, 1)), make([]string, 2*maxBaskets), 0
	for i := range baskets {
		x, y := r.IntN(2), r.IntN(3)
		if baskets[i] = fmt.Sprintf("{%d,x%d,y%d}", r.Int64(), x, y); x+y == 0 {
			both++
		}
	}
	g := itemsetRig(t, "0.1", baskets...)
	rows := g.everyRow()
	a := g.add(g.create(false), rows[:maxBaskets/2])
	if err := a.Merge(0, g.add(g.create(false), rows[maxBaskets/2:]).Export(nil, 0)); err != nil {
		t.Fatal(err)
	}
	counts := itemsetCounts(t, g.result(a, 0))
	if len(counts) != 11 || counts["x0"]+counts["x1"] != len(baskets) || math.Abs(float64(counts["x0|y0"]-both)) > 0.005*float64(len(baskets)) {
		t.Errorf("got %v, want about %d for x0|y0", counts, both)
	}
	if kept := len(a.(*itemsets).baskets(0)); kept > maxBaskets {
		t.Errorf("%d baskets are kept", kept)
	}
}

func TestItemsetsOfGroceries(t *testing.T) {
	file, err := os.Open("../../shared/data/streams/groceries.csv.gz")
	if err != nil {
		t.Skipf("the reference streams are absent: %v", err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(unzipped).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var baskets []string
	for _, record := range records[1:] {
		baskets = append(baskets, `{"`+strings.ReplaceAll(record[1], "|", `","`)+`"}`)
	}
	g := itemsetRig(t, "0.01", baskets...)
	counts := itemsetCounts(t, g.result(g.add(g.create(false), g.everyRow()), 0))
	if milk, pair := counts["whole milk"], counts["other vegetables|whole milk"]; len(counts) != 333 || milk != 2513 || pair != 736 {
		t.Errorf("got %d itemsets, with milk in %d baskets and with vegetables too in %d", len(counts), milk, pair)
	}
}
