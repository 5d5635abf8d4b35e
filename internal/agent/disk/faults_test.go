package disk

import (
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestHowLongASyncIsHeld(t *testing.T) {
	const disk, removal = time.Second, time.Minute
	delay := func(d time.Duration) Rule { return Rule{Path: "/a", Delay: d} }
	stall := Rule{Path: "/a", Stall: true}
	for name, c := range map[string]struct {
		kept, removed []Rule
		killedAfter   time.Duration
		took          time.Duration
		errno         syscall.Errno
	}{
		"no rule":                      {took: disk},
		"the delay includes the disk":  {kept: []Rule{delay(5 * disk)}, took: 5 * disk},
		"a disk slower than the delay": {kept: []Rule{delay(disk / 2)}, took: disk},
		"a removed delay":              {removed: []Rule{delay(time.Hour)}, took: removal},
		"a stall added twice":          {removed: []Rule{stall, stall}, took: removal},
		"a delay outlasts a stall":     {kept: []Rule{delay(2 * removal)}, removed: []Rule{stall}, took: 2 * removal},
		"a slow failure":               {kept: []Rule{delay(5 * disk), {Path: "/", Fail: true}}, took: 5 * disk, errno: syscall.EIO},
		"a kill after another signal":  {kept: []Rule{stall}, killedAfter: 9 * disk, took: 9 * disk, errno: syscall.EINTR},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFaults()
				for _, rule := range append(c.kept, c.removed...) {
					f.set(rule, true)
				}
				if c.removed != nil {
					time.AfterFunc(removal, func() { f.set(c.removed[0], false) })
				}
				start := time.Now()
				interrupted := make(chan struct{})
				close(interrupted)
				who := caller{interrupted, func() bool { return c.killedAfter > 0 && time.Since(start) >= c.killedAfter }}
				errno := f.sync(who, func() string { return "/a/file" }, func() syscall.Errno {
					<-time.After(disk)
					return 0
				})
				if took := time.Since(start); took != c.took || errno != c.errno {
					t.Errorf("got errno %d after %s, want %d after %s", errno, took, c.errno, c.took)
				}
			})
		})
	}
}
