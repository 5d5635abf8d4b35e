// Package disk is a loopback FUSE filesystem whose syncs can be delayed,
// stalled or failed while programs are using it.
//
// The kernel locks an inode for the length of its sync. While the sync of a
// file is held, writes to that file wait too, and reads do not. While the sync
// of a directory is held, so are listing it, changing it and looking up a name
// in it for the first time.
package disk

import (
	"fmt"
	"path"
	"strings"
	"time"
)

// Rule is a fault on the files at or under Path. Where rules overlap, a sync
// takes the longest delay, waits out every stall, and only then fails.
type Rule struct {
	// Path is absolute, as users of the mount see it.
	Path string
	// Delay is how long a sync takes in all, the real sync included.
	Delay time.Duration
	// Stall holds syncs until the rule is removed. Fail makes writes and syncs
	// return EIO.
	Stall, Fail bool
}

// check refuses a rule that would otherwise silently do nothing.
func (r Rule) check(mountpoint string) error {
	switch {
	case !path.IsAbs(r.Path):
		return fmt.Errorf("path %q is not absolute", r.Path)
	case !within(r.Path, mountpoint) && !within(mountpoint, r.Path):
		return fmt.Errorf("%s is not on the disk at %s", r.Path, mountpoint)
	case r.Delay < 0:
		return fmt.Errorf("delay %s is negative", r.Delay)
	}
	return nil
}

// within reports whether file is dir or lies under it. Both must be clean.
func within(file, dir string) bool {
	return file == dir || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

// combine folds the rules that cover file into one.
func combine(rules []Rule, file string) Rule {
	sum := Rule{Path: file}
	for _, rule := range rules {
		if within(file, rule.Path) {
			sum.Delay = max(sum.Delay, rule.Delay)
			sum.Stall = sum.Stall || rule.Stall
			sum.Fail = sum.Fail || rule.Fail
		}
	}
	return sum
}
