package flow

import "testing"

func TestHistoryCountsForNoRate(t *testing.T) {
	h, s := newHarness(t, Config{}), new(topic)
	s.partitions.Store(2)
	s.length.Store(1000)
	source := h.source(s)
	first := h.create(viewOf("first", copyOf(source)))
	h.check(h.Flush(h.ctx))
	replayed, scanned := h.create(viewOf("replayed", copyOf(source))), h.create(viewOf("scanned", copyOf(first)))
	s.length.Add(5)
	h.check(h.Flush(h.ctx))
	h.check(h.do(h.ctx, func() error {
		for name, m := range map[string]*meter{
			"source": &h.sources[source.ID].meter, "first": &h.relations[first.ID].meter,
			"replayed": &h.relations[replayed.ID].meter, "scanned": &h.relations[scanned.ID].meter,
		} {
			if m.added != 10 {
				t.Errorf("the rate of %s is of %d rows, want the 10 that came while it ran", name, m.added)
			}
		}
		return nil
	}))
}
