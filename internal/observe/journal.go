package observe

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
)

// journalLine is journalctl's short-unix form: the time, the host, then the rest.
var journalLine = regexp.MustCompile(`^(\d+)\.(\d{6}) \S+ (.*)`)

// readJournal passes on the lines that were written after a time, and waits for more.
func readJournal(ctx context.Context, node clusters.Node, after time.Time, filter []string, each func(at time.Time, text string) bool) error {
	args := append([]string{"journalctl", "--follow", "--no-tail", "--quiet", "--output=short-unix", fmt.Sprintf("--since=@%d", after.Unix())}, filter...)
	return node.Agent().Run(ctx, args, func(line string) bool {
		match := journalLine.FindStringSubmatch(line)
		if match == nil {
			return true
		}
		micros, _ := strconv.ParseInt(match[1]+match[2], 10, 64)
		at := time.UnixMicro(micros).UTC()
		return !at.After(after) || each(at, match[3])
	})
}

// noteworthy picks what systemd says of services, and the errors of the kubelet and containerd.
// The whole journal is collected at the end.
func noteworthy(text string) bool {
	identifier, message, _ := strings.Cut(text, ": ")
	if identifier == "systemd[1]" {
		return strings.Contains(message, ".service")
	}
	return klogError.MatchString(message) || strings.Contains(message, " level=error ")
}

var klogError = regexp.MustCompile(`^[EF]\d{4} `)

// followJournal gives a function that follows a node's journal until that fails, and goes on from there when it is
// called again.
func followJournal(node clusters.Node, sink func(evidence.Event)) func(context.Context) {
	last := time.Now()
	return func(ctx context.Context) {
		// The other observers tell of a node that does not answer.
		_ = readJournal(ctx, node, last, nil, func(at time.Time, text string) bool {
			if last = at; noteworthy(text) {
				sink(evidence.Event{Time: at, Source: evidence.FromJournal, Node: node.Name(), Message: text})
			}
			return true
		})
	}
}
