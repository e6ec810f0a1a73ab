package relay

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestLinksThatAreOutOfUseAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewStation(nil, Peer{Name: "device"}, nil, nil)
		for _, to := range []string{"", "gone", "quiet"} {
			near, _ := newPipe(t.Context())
			if _, err := s.send(near, Peer{Name: to}, frame{}, 1); err != nil {
				t.Fatal(err)
			}
		}
		s.feeds[Attach{}] = &feed{Route: Route{Next: Peer{Name: "quiet"}}}
		for _, want := range [][]string{{"gone", "quiet", "server"}, {"quiet", "server"}} {
			time.Sleep(linkMemory - time.Second)
			if got := slices.Sorted(maps.Keys(s.Sent(nil).Links)); !slices.Equal(got, want) {
				t.Errorf("it has the links %v, want %v", got, want)
			}
		}
	})
}
