package observe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

const conditionInterval = 250 * time.Millisecond

// Await waits until ctx ends for a condition on the cluster, and says what met it. Of a log, only the lines written
// after since count. A node or an API that goes away meanwhile is asked again, and a role is picked again with it.
func Await(ctx context.Context, cluster *access.Cluster, condition scenario.Condition, since time.Time) (string, error) {
	return wait.Value(ctx, condition.String(), conditionInterval, func(ctx context.Context) (string, error) {
		bound, err := scenario.Bind(condition, func(role string) (string, error) { return Pick(ctx, cluster, role) })
		if err != nil {
			return "", err
		}
		switch c := bound.(type) {
		case scenario.LogCondition:
			if node := cluster.Node(c.Node); node != nil {
				return awaitLine(ctx, node, c, since)
			}
			return awaitLineAnywhere(ctx, cluster, c, since)
		case scenario.FieldCondition:
			return awaitField(ctx, cluster, c)
		case scenario.EtcdCondition:
			return checkEtcd(ctx, cluster, c)
		case scenario.MachinesCondition:
			return checkMachines(ctx, cluster, c)
		case scenario.StatusCondition:
			return checkStatus(ctx, cluster.Managed, c)
		}
		return "", fmt.Errorf("a cluster has no condition %T", condition)
	})
}

// awaitLineAnywhere is for the managers of a cluster that manages itself. It begins again now and then, for the nodes that have come.
func awaitLineAnywhere(ctx context.Context, cluster *access.Cluster, c scenario.LogCondition, since time.Time) (string, error) {
	ctx, cancel := wait.Within(ctx, 10*time.Second)
	defer cancel()
	var found atomic.Pointer[string]
	var matches atomic.Int64
	var tails sync.WaitGroup
	for _, node := range clusters.With(cluster, clusters.ControlPlane, clusters.Worker) {
		tails.Go(func() {
			// The next round asks a node that does not answer again.
			_ = tailContainer(ctx, node, c.Container, func(at time.Time, text string) bool {
				if at.After(since) && c.Matches.MatchString(text) && matches.Add(1) == int64(c.Times) {
					found.Store(&text)
					cancel()
				}
				return true
			})
		})
	}
	if tails.Wait(); found.Load() == nil {
		return "", fmt.Errorf("%d of %d lines have matched", matches.Load(), c.Times)
	}
	return *found.Load(), nil
}

func tailContainer(ctx context.Context, node clusters.Node, container string, each func(time.Time, string) bool) error {
	parse := logs.Container()
	return node.Agent().Tail(ctx, "/var/log/pods/*/"+container+"/*.log", func(line string) bool {
		at, message, whole := parse(line)
		return !whole || each(at, message)
	})
}

func awaitLine(ctx context.Context, node clusters.Node, c scenario.LogCondition, since time.Time) (seen string, err error) {
	matches := 0
	each := func(at time.Time, text string) bool {
		if at.After(since) && c.Matches.MatchString(text) {
			seen = text
			matches++
		}
		return matches < c.Times
	}
	if c.Service != "" {
		err = readJournal(ctx, node, since, []string{"--unit=" + c.Service}, func(at time.Time, text string) bool {
			_, message, _ := strings.Cut(text, ": ")
			return each(at, message)
		})
	} else {
		err = tailContainer(ctx, node, c.Container, each)
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%d of %d lines have matched", matches, c.Times)
	}
	return seen, err
}

func objectOf(cluster *access.Cluster, c scenario.FieldCondition) []string {
	if c.Node != "" {
		return []string{"node/" + cluster.Node(c.Node).Hostname()}
	}
	return []string{c.Object, "--namespace=" + c.Namespace}
}

// sampleField is for the check with this number.
func sampleField(ctx context.Context, cluster *access.Cluster, c scenario.FieldCondition, check int) evidence.Event {
	event := evidence.Event{Source: evidence.FromFields, Node: c.Node}
	args := clusters.Kubectl(append([]string{"get", "--ignore-not-found", "--output=jsonpath={" + c.Path + "}"}, objectOf(cluster, c)...)...)
	value, err := clusters.Output(ctx, clusters.Admin(cluster), clusters.Within(ctx, probeLimit, args)...)
	if err != nil {
		return failed(event, err)
	}
	// Cut short, a secret might no longer be recognised.
	masked := redact.Text(string(value))
	event.Field = &evidence.FieldSample{Subject: c.Subject(), Value: fmt.Sprintf("%.4096s", masked), Check: check, Equal: string(value) == c.Equals}
	event.Message = fmt.Sprintf("%s is %.200q", c.Subject(), masked)
	return event
}

func awaitField(ctx context.Context, cluster *access.Cluster, c scenario.FieldCondition) (string, error) {
	// The mark tells a value from a complaint.
	const mark = "value="
	var last string
	args := clusters.Kubectl(append([]string{"get", "--watch", "--output=jsonpath=" + mark + "{" + c.Path + `}{"\n"}`}, objectOf(cluster, c)...)...)
	// A watch on an apiserver that has lost its etcd stays open and silent, so it is begun again now and then.
	ctx, cancel := wait.Within(ctx, 30*time.Second)
	defer cancel()
	err := clusters.Admin(cluster).Agent().Run(ctx, args, func(line string) bool {
		last = line
		return line != mark+c.Equals
	})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("kubectl last said %q", last)
	}
	return fmt.Sprintf("%s is %q", c.Path, c.Equals), err
}

func checkEtcd(ctx context.Context, cluster *access.Cluster, c scenario.EtcdCondition) (string, error) {
	leader, view, err := cluster.Leader(ctx)
	if err != nil {
		return "", err
	}
	var voters []string
	for _, member := range view.Members {
		if !member.Learner {
			voters = append(voters, member.Name)
		}
	}
	seen := fmt.Sprintf("%s leads, and %s vote", leader.Name(), strings.Join(voters, ", "))
	if c.Leader != "" && c.Leader != leader.Name() || c.Members != 0 && c.Members != len(voters) {
		return "", errors.New(seen)
	}
	return seen, nil
}
