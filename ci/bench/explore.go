package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/explore"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/scenario"
)

// benchTrials is enough for the first trials, which make snapshots, and the last, which run alone, not to decide the figure.
const benchTrials = 18

func (l lab) exploreRace() (race, error) {
	s, err := scenario.Parse("bench", []byte(`{apiVersion: relapse/v1, kind: Rehearsal, name: bench,
 cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false,
  patches: [{target: kube-apiserver, type: json, patch: [{op: add, path: /spec/containers/0/command/-, value: --watch-cache=false}]}]}}`))
	if err != nil {
		return race{}, err
	}
	plan, upstream := s.Plans[0], s.Plans[0]
	upstream.Cluster.NoLeaderElection, upstream.Cluster.Patches = false, nil
	return race{name: "explore-trial", once: true,
		ours: func(ctx context.Context) ([]phase, error) { return l.trials(ctx, plan) },
		baseline: func(ctx context.Context) ([]phase, error) {
			return l.byKind(ctx, upstream, func(ctx context.Context, cluster clusters.Instance, watch *stopwatch) error {
				return killAndRetry(ctx, plan.Targets()[0].String(), cluster, watch)
			})
		},
	}, nil
}

// trials has the script's fault, at the moments that an exploration takes first. The sound runs before them do not count.
func (l lab) trials(ctx context.Context, plan scenario.Plan) ([]phase, error) {
	search, err := explore.New(plan, explore.Options{Seed: 1, Shard: nightly.Shard{Index: 1, Count: 1}, Faults: []string{"killKubeadm"}})
	if err != nil {
		return nil, err
	}
	l.Fresh, search.Dir = false, string(l.Dir.Sub("explore-trial"))
	var start time.Time
	err = search.Run(ctx, explore.Lab{
		Budget: time.Hour, Trials: benchTrials, Unconfirmed: true, Printf: l.Progress.Printf,
		Changed: func(explore.Exploration) error {
			if start.IsZero() {
				start = time.Now()
			}
			return nil
		},
		Try: func(ctx context.Context, plan scenario.Plan, arm string, dir artifacts.Dir, admitted func()) artifacts.Result {
			result, err := l.Trial(ctx, plan, arm, dir, admitted)
			if err != nil {
				l.Progress.Printf("%s: %v", dir, err)
			}
			return result
		},
	})
	if search.Trials < benchTrials {
		err = errors.Join(err, fmt.Errorf("not every trial was judged: %s", search.Exploration))
	}
	return []phase{{fmt.Sprintf("a trial's share of the time of %d", benchTrials), time.Since(start).Seconds() / benchTrials}}, err
}

// The kill comes between two components, where the second run has the least to do anew.
const (
	killUpgrade = `install "/kind/relapse/$0/kubeadm" /usr/bin
kubeadm upgrade apply "$0" --yes --ignore-preflight-errors=SystemVerification >/tmp/upgrade.log 2>&1 &
until grep -q 'Component "etcd" upgraded' /tmp/upgrade.log; do kill -0 $! || { cat /tmp/upgrade.log; exit 1; }; sleep 0.1; done
kill -9 $!`
	retryUpgrade = `until kubeadm upgrade apply "$0" --yes --ignore-preflight-errors=SystemVerification; do sleep 1; done
install "/kind/relapse/$0/kubelet" /usr/bin
systemctl restart kubelet
kubectl wait node "$HOSTNAME" --for=jsonpath='{.status.nodeInfo.kubeletVersion}'="$0" --timeout=2m`
)

func killAndRetry(ctx context.Context, target string, cluster clusters.Instance, watch *stopwatch) error {
	if err := usable(ctx, cluster, watch); err != nil {
		return err
	}
	for _, part := range [][2]string{{killUpgrade, "the upgrade has been killed"}, {retryUpgrade, "it has been run again, and the kubelet is new"}} {
		var out bytes.Buffer
		if err := clusters.Run(ctx, cluster.Nodes()[0], &out, []string{"bash", "-ec", part[0], target}); err != nil {
			return fmt.Errorf("%w: %s", err, &out)
		}
		watch.lap(part[1])
	}
	return nil
}
