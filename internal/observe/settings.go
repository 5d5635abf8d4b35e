package observe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/wait"
)

// settingsWatch reports the changes between two readings of a node's files. So it also sees one that kubeadm rolls back.
type settingsWatch struct {
	node clusters.Node
	sink func(evidence.Event)

	mu   sync.Mutex
	last map[string]kubeadm.Settings
}

// read leaves out a program whose files are missing or half written.
func (w *settingsWatch) read(ctx context.Context) (map[string]kubeadm.Settings, error) {
	ctx, cancel := wait.Within(ctx, probeLimit)
	defer cancel()
	manifests, manifestsErr := w.node.Agent().Files(ctx, clusters.Manifests)
	state, stateErr := w.node.Agent().Files(ctx, path.Dir(kubeadm.KubeletConfigFile))
	defaults, err := w.node.Agent().Files(ctx, path.Dir(kubeadm.KubeletExtraFile))
	if err := cmp.Or(manifestsErr, stateErr, err); err != nil {
		return nil, err
	}
	all := map[string]kubeadm.Settings{}
	for _, program := range kubeadm.StaticPods() {
		if settings := (kubeadm.Settings{}); settings.AddPod(manifests[program+".yaml"]) == nil {
			all[program] = settings
		}
	}
	flags := state[path.Base(kubeadm.KubeletFlagsFile)]
	if settings := (kubeadm.Settings{}); settings.AddKubelet(state[path.Base(kubeadm.KubeletConfigFile)]) == nil && len(settings) > 0 && len(flags) > 0 {
		settings.AddFlags(kubeadm.KubeletFlags(string(flags) + "\n" + string(defaults[path.Base(kubeadm.KubeletExtraFile)])))
		all[kubeadm.KubeletProgram] = settings
	}
	return all, nil
}

func (w *settingsWatch) poll(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.node.Power() != clusters.Running || w.node.Role() == clusters.Spare {
		return nil
	}
	now, err := w.read(ctx)
	if err != nil {
		return fmt.Errorf("reading the settings of %s: %w", w.node.Name(), err)
	}
	for _, program := range slices.Sorted(maps.Keys(now)) {
		was := w.last[program]
		if w.last[program] = now[program]; was == nil {
			continue
		}
		both := maps.Clone(was)
		maps.Copy(both, now[program])
		for _, name := range slices.Sorted(maps.Keys(both)) {
			if change := (evidence.SettingChange{Program: program, Name: name, Was: was[name], Now: now[program][name]}); change.Was != change.Now {
				w.sink(evidence.Event{Time: time.Now().UTC(), Source: evidence.FromSettings, Node: w.node.Name(), Message: program + " has another " + name, Setting: &change})
			}
		}
	}
	return nil
}
