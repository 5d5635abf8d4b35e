package host

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
)

const (
	// nodeInotify leaves a margin over what a control plane takes, and the host is allowed as much again.
	nodeInotify = 32
	// inotifyLimit is for each user, and all nodes are root's.
	inotifyLimit = "/proc/sys/fs/inotify/max_user_instances"
)

// CheckInotify says what to do if the host has too few inotify instances for this many nodes at once.
func CheckInotify(nodes int) (string, error) {
	limit, err := inotifyInstances()
	return fmt.Sprintf("%d instances, for %d nodes at once", limit, nodes), cmp.Or(err, enoughInotify(limit, nodes))
}

func enoughInotify(limit, nodes int) error {
	if need := nodeInotify * (nodes + 1); limit < need {
		return fmt.Errorf("%d nodes at once need about %d inotify instances, and the host allows %d: run sudo sysctl fs.inotify.max_user_instances=%d",
			nodes, need, limit, max(need, 512))
	}
	return nil
}

// InotifyNodes is how many nodes pass CheckInotify. A host that does not tell sets no bound.
func InotifyNodes() int {
	limit, err := inotifyInstances()
	if err != nil || EngineIsElsewhere() {
		return math.MaxInt
	}
	return limit/nodeInotify - 1
}

func inotifyInstances() (int, error) {
	text, err := os.ReadFile(inotifyLimit)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
