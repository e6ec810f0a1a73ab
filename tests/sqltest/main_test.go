package sqltest

import (
	"testing"

	"github.com/headwater-sql/headwater/internal/scratch"
)

// TestMain has operators lose their buffers far more often than in a server, where a fault in that would seldom show.
func TestMain(m *testing.M) {
	scratch.Eager = true
	m.Run()
}
