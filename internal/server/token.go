package server

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// TokenFile is the file in the data directory that holds the join token, unless
// one is configured.
const TokenFile = "join-token"

func storedToken(dataDir string) (string, error) {
	path := filepath.Join(dataDir, TokenFile)
	stored, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	if token := strings.TrimSpace(string(stored)); token != "" {
		return token, nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	token := rand.Text()
	_, err = f.WriteString(token + "\n")
	return token, errors.Join(err, f.Sync(), f.Close())
}
