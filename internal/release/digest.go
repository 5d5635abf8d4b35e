package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
)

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
