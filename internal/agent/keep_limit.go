package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/relapse/relapse/internal/evidence"
)

const (
	// keptLimit bounds one node's container logs, which are on the host's disk.
	keptLimit = 256 << 20
	// leastCost is what even an empty log counts for, so that their number is bounded too.
	leastCost = 32 << 10
)

type keptLog struct {
	fs.FileInfo
	path, container string
}

func (l keptLog) cost() int64 { return max(l.Size(), leastCost) }

// live is true while the kubelet has the file too.
func (l keptLog) live() bool { return l.Sys().(*syscall.Stat_t).Nlink > 1 }

// trim drops the oldest logs of whichever container has the most, so that a chatty one costs the others nothing.
func trim(dir string) error {
	names, err := fs.Glob(os.DirFS(dir), "*/*/*")
	if err != nil {
		return err
	}
	var total int64
	var logs []keptLog
	costs := map[string]int64{}
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		log := keptLog{info, filepath.Join(dir, name), path.Base(path.Dir(name))}
		total += log.cost()
		// Nothing is gained by emptying a small file that stays.
		if !log.live() || log.Size() > leastCost {
			logs = append(logs, log)
			costs[log.container] += log.cost()
		}
	}
	slices.SortStableFunc(logs, func(a, b keptLog) int { return a.ModTime().Compare(b.ModTime()) })
	for total > keptLimit && len(logs) > 0 {
		largest := slices.MaxFunc(slices.Sorted(maps.Keys(costs)), func(a, b string) int { return cmp.Compare(costs[a], costs[b]) })
		i := slices.IndexFunc(logs, func(log keptLog) bool { return log.container == largest })
		if err := drop(dir, logs[i]); err != nil {
			return err
		}
		total -= logs[i].cost()
		costs[largest] -= logs[i].cost()
		logs = slices.Delete(logs, i, i+1)
	}
	return nil
}

// drop notes a loss before it causes it, so that none goes unnoted.
func drop(dir string, log keptLog) error {
	// A file's time is coarser than those of its lines, and a live one grows until it is emptied.
	const margin = time.Second
	if log.live() {
		if err := noteDropped(dir, log, time.Now().Add(margin)); err != nil {
			return err
		}
		// Removing the link would free nothing, and a kubelet that is down rotates nothing. The runtime appends.
		return os.Truncate(log.path, 0)
	}
	if err := noteDropped(dir, log, log.ModTime().Add(margin)); err != nil {
		return err
	}
	err := os.Remove(log.path)
	// The container's and the pod's directories go only if they are empty.
	_ = errors.Join(os.Remove(filepath.Dir(log.path)), os.Remove(filepath.Dir(filepath.Dir(log.path))))
	return err
}

func noteDropped(dir string, log keptLog, until time.Time) error {
	file := filepath.Join(dir, evidence.DroppedFile)
	var all []evidence.Dropped
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	i := slices.IndexFunc(all, func(d evidence.Dropped) bool { return d.Container == log.container })
	if i < 0 {
		i, all = len(all), append(all, evidence.Dropped{Container: log.container})
	}
	all[i].Files++
	all[i].Bytes += log.Size()
	if until.After(all[i].Until) {
		all[i].Until = until.UTC()
	}
	if data, err = json.Marshal(all); err != nil {
		return err
	}
	// It may be collected at any moment, and a node may be stopped at any.
	if err := os.WriteFile(file+".new", append(data, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
