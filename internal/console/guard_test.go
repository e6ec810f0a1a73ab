package console

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestNamesInTheCertificateAreTheServersOwn(t *testing.T) {
	leaf := &x509.Certificate{DNSNames: []string{"db.example", "*.pods.example"}}
	c := Config{Certificate: func() *tls.Certificate { return &tls.Certificate{Leaf: leaf} }}
	for host, own := range map[string]bool{"db.example": true, "one.pods.example": true, "example": false, "db.example.org": false} {
		if c.isOwnHost(host) != own {
			t.Errorf("%s: want %v", host, own)
		}
	}
}

func TestAPageWithoutTLSIsNotOfAServerWithIt(t *testing.T) {
	for ends, foreign := range map[[2]string]bool{{"http", "https"}: true, {"https", "https"}: false, {"https", "http"}: false} {
		req := httptest.NewRequest(http.MethodGet, ends[1]+"://db.example/sql", nil)
		if req.Header.Set("Origin", ends[0]+"://db.example"); isCrossOrigin(req) != foreign {
			t.Errorf("from %s to %s: want %v", ends[0], ends[1], foreign)
		}
	}
}
