package connectors

import (
	"fmt"
	"os"
	"path/filepath"
)

// Host describes the process that a connector runs in.
type Host struct {
	// Node is the edge node's name, or empty in the server.
	Node string
	// FileRoots are the absolute folders below which files may be used. A
	// relative path starts from the first.
	FileRoots []string
	// DataDir is Headwater's own folder, which no connector may touch.
	DataDir string
}

// NewHost describes a process from its settings. Without file roots, the working
// directory is the only one.
func NewHost(node, dataDir string, fileRoots []string) (h Host, err error) {
	h.Node = node
	if h.DataDir, err = filepath.Abs(dataDir); err != nil {
		return Host{}, err
	}
	if len(fileRoots) == 0 {
		fileRoots = []string{"."}
	}
	for _, root := range fileRoots {
		absolute, err := filepath.Abs(root)
		if err != nil {
			return Host{}, err
		}
		if info, err := os.Stat(absolute); err != nil || !info.IsDir() {
			return Host{}, fmt.Errorf("file root %s is not a folder", root)
		}
		h.FileRoots = append(h.FileRoots, absolute)
	}
	return h, nil
}
