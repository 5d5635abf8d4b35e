package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
)

// Component records where one binary or image came from.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Source  string `json:"source"`
	// Digest is of the binary, or of the image where no binary was handled.
	Digest string `json:"digest"`
	// Image is the reference that the cluster knows it by.
	Image string `json:"image,omitempty"`
	// StandIn says how it differs from what its reference promises.
	StandIn string `json:"standIn,omitempty"`
	// Replaces is the release in whose place it ran, if it is a user's own build.
	Replaces string `json:"replaces,omitempty"`
}

// Digest is a file's, as results record it and as the agent finds a program by it.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), errors.Join(err, file.Close())
}
