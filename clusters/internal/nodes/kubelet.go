package nodes

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/wait"
)

const (
	// crashLoop is how often systemd has to have restarted a kubelet. kind's unit waits a second each time, and starts
	// none before kubeadm has configured it.
	crashLoop = 5
	// kubeletInterval is for each node. A phase of a restore takes less, and has no CPU to spare meanwhile.
	kubeletInterval = 6 * time.Second
)

// UnlessKubeletFails does work that waits for a cluster to come up. It gives up once a running node's kubelet is in a crash
// loop, or a static pod refuses its flags.
func UnlessKubeletFails(ctx context.Context, all []clusters.Node, work func(context.Context) error) error {
	working, stop := context.WithCancel(ctx)
	failure := make(chan error, 1)
	go func() {
		defer stop()
		var err error
		for err == nil && wait.Pass(working, kubeletInterval*time.Duration(len(all))) == nil {
			for _, node := range all {
				if err == nil && node.Power() == clusters.Running {
					err = crashLoopOn(working, node)
				}
			}
		}
		failure <- err
	}()
	err := work(working)
	stop()
	if crashed := <-failure; err != nil && crashed != nil {
		return crashed
	}
	return err
}

// crashLoopOn leaves a node that does not answer to the work's own deadline.
func crashLoopOn(ctx context.Context, node clusters.Node) error {
	// Such a program exits at once, so the complaint is near the start of its first log.
	const firstLines = `head --quiet --lines=5 /var/log/pods/kube-system_*/*/0.log`
	started, _ := clusters.Output(ctx, node, "sh", "-c", firstLines)
	if refusal := logs.RefusedSetting.Find(started); refusal != nil {
		return fmt.Errorf("a pod of the control plane on %s does not start: %s", node.Name(), refusal)
	}
	out, _ := clusters.Output(ctx, node, "systemctl", "show", "--value", "--property=NRestarts", "kubelet")
	restarts, _ := strconv.Atoi(strings.TrimSpace(string(out)))
	if restarts < crashLoop {
		return nil
	}
	// The unit's own lines leave out what systemd says of it.
	journal, _ := clusters.Output(ctx, node, "journalctl", "--output=cat", "--lines=500", "_SYSTEMD_UNIT=kubelet.service")
	return fmt.Errorf("the kubelet on %s has crashed %d times: %s", node.Name(), restarts, lastError(string(journal)))
}

var (
	// fatal is how a kubelet ends. A restarted one may have logged lesser errors since.
	fatal     = regexp.MustCompile(`(?m)^(?:(?:F\d{4} |panic: |fatal error: |Error: ).*|.*"(?:command failed|Failed to (?:run kubelet|start \w+|load kubelet config file))".*)$`)
	anyError  = regexp.MustCompile(`(?m)^E\d{4} .*$`)
	anyOutput = regexp.MustCompile(`(?m)^.+$`)
)

func lastError(journal string) string {
	for _, pattern := range []*regexp.Regexp{fatal, anyError, anyOutput} {
		if lines := pattern.FindAllString(journal, -1); len(lines) > 0 {
			return lines[len(lines)-1]
		}
	}
	return "it has logged nothing"
}
