package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/relapse/relapse/internal/release"
)

// Find returns a file that matches a pattern and has this size and digest, or "" if there is none.
func (c *Client) Find(ctx context.Context, pattern string, size int64, digest string) (string, error) {
	answer, err := c.ask(ctx, opFind, pattern, strconv.FormatInt(size, 10), digest)
	return answer.Path, err
}

func find(args []string) (string, error) {
	if len(args) != 3 {
		return "", errors.New("find takes a pattern, a size and a digest")
	}
	paths, err := filepath.Glob(args[0])
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && strconv.FormatInt(info.Size(), 10) == args[1] && digests.of(path, info) == args[2] {
			return path, nil
		}
	}
	return "", err
}

// digestCache is needed because a small patch may leave a program's size as it was, and the stock one runs on.
type digestCache struct {
	mu    sync.Mutex
	known []digested
}

type digested struct {
	info   os.FileInfo
	digest string
}

var digests digestCache

func (c *digestCache) of(path string, info os.FileInfo) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.known, func(d digested) bool { return os.SameFile(d.info, info) && d.info.ModTime().Equal(info.ModTime()) }); i >= 0 {
		return c.known[i].digest
	}
	digest, err := release.Digest(path)
	if err != nil {
		return ""
	}
	c.known = append(c.known, digested{info, digest})
	return digest
}
