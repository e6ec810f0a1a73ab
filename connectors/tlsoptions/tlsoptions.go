// Package tlsoptions reads the options with which connectors ask for TLS. It is not
// offered as a Go API.
//
// Certificates and keys are PEM text and not paths. So they can be secrets, they reach
// edge nodes with the plan, and a statement cannot make the server open a file.
package tlsoptions

import (
	"crypto/tls"
	"crypto/x509"
	"strings"

	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

const pemHint = "Give the text of the PEM file, from its -----BEGIN line on, and not its path."

// Read reads the options tls, tls_ca, tls_cert and tls_key, each after the prefix. It
// returns nil if TLS is not asked for; any of the last three implies the first. Without
// tls_ca, the system's authorities are trusted.
//
// It asks for all four whatever it returns, so the caller can put r.Err() first. No
// error shows a certificate or a key.
func Read(r *options.Reader, prefix string) (*tls.Config, error) {
	name := prefix + "tls"
	ca, hasCA := r.Lookup(name + "_ca")
	cert, hasCert := r.Lookup(name + "_cert")
	key, hasKey := r.Lookup(name + "_key")
	implied := hasCA || hasCert || hasKey
	switch wanted := r.Bool(name, implied); {
	case !wanted && implied:
		return nil, sqlerr.Invalid("option %q is false, so certificates and keys are of no use", name)
	case !wanted:
		return nil, nil
	case hasCert != hasKey:
		return nil, sqlerr.Invalid("options %q and %q must be given together", name+"_cert", name+"_key")
	}

	config := Default()
	if hasCA {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(unindent(ca)) {
			return nil, sqlerr.Invalid("option %q holds no certificate", name+"_ca").WithHint(pemHint)
		}
	}
	if hasCert {
		pair, err := tls.X509KeyPair(unindent(cert), unindent(key))
		if err != nil {
			return nil, sqlerr.Invalid("options %q and %q are not a certificate and its unencrypted key: %s",
				name+"_cert", name+"_key", strings.TrimPrefix(err.Error(), "tls: ")).WithHint(pemHint)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Default returns what tls = true alone asks for.
func Default() *tls.Config { return &tls.Config{MinVersion: tls.VersionTLS12} }

// unindent undoes the indentation that PEM text gets in a script.
func unindent(text string) (pem []byte) {
	for line := range strings.Lines(text) {
		pem = append(append(pem, strings.TrimSpace(line)...), '\n')
	}
	return pem
}
