package backoff

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesGrowUntilAnAttemptLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := Pauses{First: time.Second, Longest: 5 * time.Second}
		for i, step := range []struct{ attempt, want time.Duration }{{0, 1}, {0, 2}, {9, 4}, {0, 5}, {0, 5}, {11, 1}, {0, 2}} {
			time.Sleep(step.attempt * time.Second)
			began, want := time.Now(), step.want*time.Second
			if waited := p.Wait(t.Context()); !waited || time.Since(began) < want/2 || time.Since(began) > want*3/2 || p.Exhausted() != (want == p.Longest) {
				t.Errorf("pause %d took %v, want about %v; exhausted is %v", i, time.Since(began), want, p.Exhausted())
			}
		}
		if p.Reset(); p.Next() > p.First*3/2 {
			t.Error("a reset was ignored")
		}
		ctx, cancel := context.WithCancel(t.Context())
		if cancel(); p.Wait(ctx) {
			t.Error("it waited although the context had ended")
		}
	})
}
