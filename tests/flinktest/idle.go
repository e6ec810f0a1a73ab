package flinktest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// IdleManager returns the URL of a stand-in for a JobManager, which accepts every job and runs none.
func IdleManager(t testing.TB) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/jobs/") {
			http.Error(w, `{"errors":["no such job"]}`, http.StatusNotFound)
			return
		}
		fmt.Fprint(w, `{"flink-version":"2.1.0","slots-total":10,"slots-available":10,"filename":"1.jar"}`)
	}))
	t.Cleanup(s.Close)
	return s.URL
}
