package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse/relapse/internal/wait"
)

// KeptLogs has a hard link to each log that has been in PodLogs. The kubelet removes the logs of a replaced pod, and
// all but the last two of a container that crash-loops, and those are the ones that explain an incident.
// Past keptLimit some are dropped, and evidence.DroppedFile says which.
const KeptLogs = "/var/log/relapse-pods"

const (
	// PodLogs is where the kubelet has them.
	PodLogs = "/var/log/pods"
	// keepInterval is short against the life of a log, which ends only after its container has been replaced.
	keepInterval = time.Second
)

// KeepLogs fills KeptLogs until ctx ends. Client.KeepLogs reports a failure that lasts.
func KeepLogs(ctx context.Context) {
	wait.Every(ctx, keepInterval, func() { _ = keep(PodLogs, KeptLogs) })
}

// KeepLogs brings KeptLogs up to date.
func (c *Client) KeepLogs(ctx context.Context) error {
	_, err := c.ask(ctx, opKeep, PodLogs, KeptLogs)
	return err
}

var keeping sync.Mutex

func keep(from, to string) error {
	keeping.Lock()
	defer keeping.Unlock()
	names, err := fs.Glob(os.DirFS(from), "*/*/*.log")
	err = errors.Join(err, os.MkdirAll(to, 0o755))
	for _, name := range names {
		var stat unix.Stat_t
		if unix.Stat(filepath.Join(from, name), &stat) == nil && stat.Nlink == 1 {
			err = errors.Join(err, link(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return errors.Join(err, trim(to))
}

// link adds a number to a name that is taken, as after a rotation, or when a static pod has come back.
func link(file, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	err := os.Link(file, name)
	for n := 2; errors.Is(err, fs.ErrExist); n++ {
		err = os.Link(file, fmt.Sprintf("%s.%d", name, n))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
