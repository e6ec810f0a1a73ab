package ml

import (
	"testing"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	examinationOptions["auto"] = map[string]string{"algorithms": "no_change, hoeffding_tree, naive_bayes"}
	regressorOptions["auto"] = map[string]string{"algorithms": "no_change, linear_regression"}
}

func TestAutoFollowsTheBestLearner(t *testing.T) {
	s := newStream("auto", types.Bool, Feature{Name: "x"}).set("algorithms", "no_change, naive_bayes").set("horizon", "100")
	for i := range 2000 {
		if i < 1000 { // the feature tells the label, which alternates
			s.add(i%2 == 0, float64(i%2))
		} else { // it tells nothing, and the label comes in runs
			s.add(i/50%2 == 0, float64(i%2))
		}
	}
	m := s.teach(s.model(t), 0, 1000)
	if m.Serving() != "naive_bayes" || metric(m, "accuracy") < 0.98 {
		t.Errorf("%s leads, with %v", m.Serving(), m.Metrics())
	}
	if s.teach(m, 1000, 2000); m.Serving() != noChange || metric(m, "accuracy") < 0.93 {
		t.Errorf("%s leads, with %v", m.Serving(), m.Metrics())
	}
}

func TestAutoRefusesUnfitEntrants(t *testing.T) {
	for _, list := range []string{"", "auto", "knn, knn", "linear_regression", "kmeans"} {
		s := newStream("auto", types.Bool, Feature{Name: "x"}).set("algorithms", list)
		requireError(t, refusal(s.spec), sqlerr.InvalidParameterValue, "suit the label")
	}
}
