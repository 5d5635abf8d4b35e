package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/scenarios"
)

func (l lab) verdictRace() (race, error) {
	catalogue, err := scenario.Catalogue(scenarios.Files)
	if err != nil {
		return race{}, err
	}
	plans, err := scenario.Select(catalogue, []string{"manifest-backup"})
	if err != nil {
		return race{}, err
	}
	plan := plans[0]
	upstream := plan
	upstream.Timeouts, upstream.Cluster.NoLeaderElection, upstream.Cluster.Patches = scenario.Timeouts{}, false, nil
	return race{
		name: "verdict-manifest-backup",
		ours: func(ctx context.Context) ([]phase, error) { return l.faultArm(ctx, plan) },
		baseline: func(ctx context.Context) ([]phase, error) {
			return l.byKind(ctx, upstream, func(ctx context.Context, cluster clusters.Instance, watch *stopwatch) error {
				return plainScript(ctx, plan, cluster, watch)
			})
		},
	}, nil
}

// faultArm takes its phases from the arm's own timeline, up to the verdict.
func (l lab) faultArm(ctx context.Context, plan scenario.Plan) ([]phase, error) {
	if _, err := l.restored(ctx, plan, func(context.Context, clusters.Instance, *stopwatch) error { return nil }); err != nil {
		return nil, err
	}
	result, err := l.Try(ctx, plan, evidence.Fault, "bench")
	if err != nil {
		return nil, err
	}
	arm := result.Arms[1]
	if arm.Verdict != verdict.Reproduced {
		return nil, fmt.Errorf("the fault arm ended as %s: %s", arm.Verdict, arm.Reason)
	}
	timeline, err := os.ReadFile(filepath.Join(result.Dir, evidence.Fault, evidence.TimelineFile))
	var watch *stopwatch
	rest := arm.Seconds
	for line := range bytes.Lines(timeline) {
		var event evidence.Event
		if json.Unmarshal(line, &event) != nil || event.Source != evidence.FromRunner {
			continue
		}
		name, outcome, _ := strings.Cut(event.Message, ": ")
		if watch == nil {
			watch = &stopwatch{last: event.Time}
		} else if outcome == "done" || strings.HasPrefix(outcome, "failed") {
			watch.lapAt(name, event.Time)
			if rest -= watch.phases[len(watch.phases)-1].Seconds; name == "collect the evidence" {
				return append(watch.phases, phase{"judge it", rest}), nil
			}
		}
	}
	return nil, errors.Join(err, errors.New("the timeline does not reach the collection of the evidence"))
}

// The copy restarts etcd, and an upgrade that starts before the cluster has got over that fails for another reason.
const copyAndWait = `hash() { kubectl --request-timeout=2s -n kube-system get pod "etcd-$HOSTNAME" -o jsonpath='{.metadata.annotations.kubernetes\.io/config\.hash}'; }
before=$(hash)
cp /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/manifests/etcd.yaml.bak
until now=$(hash) && [ "$now" != "$before" ]; do sleep 1; done
install "/kind/relapse/$0/kubeadm" /usr/bin
until kubeadm upgrade plan "$0" --ignore-preflight-errors=SystemVerification; do sleep 1; done`

func plainScript(ctx context.Context, plan scenario.Plan, cluster clusters.Instance, watch *stopwatch) error {
	node, target := cluster.Nodes()[0], plan.Targets()[0].String()
	if err := usable(ctx, cluster, watch); err != nil {
		return err
	}
	if err := clusters.Run(ctx, node, nil, []string{"bash", "-ec", copyAndWait, target}); err != nil {
		return err
	}
	watch.lap("the cluster has got over the copy")
	var out bytes.Buffer
	err := clusters.Run(ctx, node, &out, []string{"kubeadm", "upgrade", "apply", target, "--yes", "--ignore-preflight-errors=SystemVerification"})
	watch.lap("kubeadm has given up")
	if err == nil || !plan.Signature[0].(verdict.StepCheck).Output.Match(out.Bytes()) {
		return fmt.Errorf("the plain script did not reproduce the incident: %s", &out)
	}
	return nil
}
