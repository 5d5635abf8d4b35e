package artifacts

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/redact"
)

// Timeline is an arm's list of events. It is safe for concurrent use.
type Timeline struct {
	mu  sync.Mutex
	dir Dir
}

// Timeline returns the directory's timeline.
func (d Dir) Timeline() *Timeline { return &Timeline{dir: d} }

// Add appends an event. It is in the file by the time that Add returns.
func (t *Timeline) Add(event evidence.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	file, err := t.dir.open(evidence.TimelineFile, os.O_APPEND)
	if err != nil {
		return err
	}
	return errors.Join(encodeLine(file, event), file.Close())
}

func encodeLine(out io.Writer, value any) error {
	return json.NewEncoder(out).Encode(redact.Fields(value))
}
