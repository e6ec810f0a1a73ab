package scratch

import "testing"

// A buffer outlasts so many uses by a chance of one in e⁴⁰.
const long = 40 * Patience

func TestABufferShrinksAfterABurst(t *testing.T) {
	sized, emptied := make([]int, 4096), make([]int, 4096)
	for range long {
		sized, emptied = Sized(sized, 10), append(Emptied(emptied), 1, 2, 3)
	}
	if len(sized) != 10 || len(emptied) != 3 || cap(sized)+cap(emptied) > 100 {
		t.Errorf("they have %d of %d and %d of %d elements", len(sized), cap(sized), len(emptied), cap(emptied))
	}
}

func TestABufferInUseStays(t *testing.T) {
	s := make([]int, 4096)
	for first, i := &s[0], 0; i < long; i++ {
		if s = Sized(Emptied(s), 1024+i%3000); &s[0] != first {
			t.Fatalf("use %d got another buffer", i)
		}
	}
}

func TestABufferThatIsOftenTooLargeIsSeldomLost(t *testing.T) {
	lost := 0
	for range long {
		if Surplus(4096, 0) {
			lost++
		}
	}
	if lost > 4*long/Patience {
		t.Errorf("it was lost in %d of %d uses", lost, long)
	}
}
