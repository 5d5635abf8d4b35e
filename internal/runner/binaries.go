package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

func unseen(binaries []release.Binary) (all []evidence.Binary) {
	for _, binary := range binaries {
		all = append(all, evidence.Binary{Name: binary.Name, Replaces: binary.Release.String(), Digest: binary.Digest})
	}
	return all
}

// witness looks for the user's builds until it has seen each, or ctx ends. One may run only until a rollback.
func (a *arm) witness(ctx context.Context) {
	// The verdict tells of one that was never seen.
	_ = wait.Until(ctx, "the user's builds", time.Second, func(ctx context.Context) error {
		if !a.lookForOwn(ctx) {
			return errors.New("not all have been seen")
		}
		return nil
	})
}

// lookForOwn reports whether each build has been seen by now.
func (a *arm) lookForOwn(ctx context.Context) (all bool) {
	all = true
	for i, binary := range a.plan.Binaries {
		a.mu.Lock()
		seen := a.record.Binaries[i].Seen
		a.mu.Unlock()
		if seen != "" {
			continue
		}
		if seen = a.findOwn(ctx, binary); seen == "" {
			all = false
			continue
		}
		a.mu.Lock()
		a.record.Binaries[i].Seen = seen
		a.mu.Unlock()
		a.note(fmt.Sprintf("the user's %s, %s, %s", binary.Name, binary.Digest, seen))
	}
	return all
}

func (a *arm) findOwn(ctx context.Context, binary release.Binary) string {
	nodes := clusters.With(a.live.cluster, clusters.ControlPlane, clusters.Worker)
	if binary.IsManager() {
		nodes = clusters.All(a.live.cluster)
	}
	files, verb := "/proc/[0-9]*/exe", "ran as"
	// These two end too soon to be caught running.
	if binary.Name == "kubeadm" || binary.Name == "kubectl" {
		files, verb = "/usr/bin/"+binary.Name, "was"
	}
	for _, node := range nodes {
		if node.Power() != clusters.Running {
			continue
		}
		ctx, cancel := wait.Within(ctx, 10*time.Second)
		found, _ := node.Agent().Find(ctx, files, binary.Bytes, binary.Digest) // What is not found counts as not run.
		cancel()
		if found != "" {
			return fmt.Sprintf("%s %s on %s", verb, found, node.Name())
		}
	}
	return ""
}
