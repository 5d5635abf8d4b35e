package verdict

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/manifests"
)

// Settled says why a control plane is still on the move. If it is not, it returns a fingerprint that changes when
// any static pod's container or sandbox is replaced.
//
// It takes no side on which manifest ought to win: a cluster can be settled and wrong.
func Settled(state evidence.State) (fingerprint string, err error) {
	if err := answering(state); err != nil {
		return "", err
	}
	if state.API.Error != "" {
		return "", fmt.Errorf("%w: %s", ErrUnseen, state.API.Error)
	}
	api := state.API.Value
	var ids []string
	for _, node := range state.Nodes {
		if !api.Kubelets[node.Hostname].Ready {
			return "", fmt.Errorf("the Node %s is not Ready", node.Name)
		}
		if node.Worker {
			continue
		}
		containers, err := staticContainers(node, state.OwnKubelet)
		if err != nil {
			return "", err
		}
		for _, c := range containers {
			// kubeadm takes a mirror pod's hash as the one to wait out. A stale one that catches up would fool it.
			if api.MirrorHashes[c.Namespace+"/"+c.Pod] != c.PodUID {
				return "", fmt.Errorf("the mirror pod of %s on %s is not that of the running pod", c.Name, node.Name)
			}
			if err := elected(state, node, c); err != nil {
				return "", err
			}
			ids = append(ids, strings.TrimSuffix(c.ID+"@"+c.Sandbox, "@"))
		}
	}
	slices.Sort(ids)
	return strings.Join(ids, " "), nil
}

// elected says why a controller that has a lease is not yet at work. One that stands by has nothing to renew.
func elected(state evidence.State, node evidence.Node, c evidence.Container) error {
	api := state.API.Value
	renewed, elects := api.Leases[c.Name]
	if !elects {
		return nil
	}
	if len(api.Holders) > 0 {
		holder := api.Holders[c.Name]
		holds := func(n evidence.Node) bool {
			return strings.HasPrefix(holder, n.Hostname+"_") && len(n.Running(c.Name)) > 0
		}
		if !slices.ContainsFunc(state.Nodes, holds) {
			return fmt.Errorf("the lease of %s is held by %q, which runs on no node of the cluster", c.Name, holder)
		}
		if !holds(node) {
			return nil
		}
	}
	if !renewed.After(c.Created) {
		return fmt.Errorf("%s on %s has not renewed its lease since it started", c.Name, node.Name)
	}
	return nil
}

// staticContainers returns the containers of a node's static pods, if each runs what its winning manifest says. A user's
// kubelet may let any of a pod's manifests win, and may pass over a file that is not named as one.
func staticContainers(node evidence.Node, ownKubelet bool) ([]evidence.Container, error) {
	if problem := cmp.Or(node.Containers.Error, node.Manifests.Error); problem != "" {
		return nil, fmt.Errorf("%w: %s", ErrUnseen, problem)
	}
	if len(node.Manifests.Value.Pods) == 0 {
		return nil, fmt.Errorf("%s has no static pod", node.Name)
	}
	var all []evidence.Container
	for _, pod := range node.Manifests.Value.Pods {
		running, candidates := containersOf(pod, node), []manifests.Definition{pod.Winner}
		if ownKubelet {
			candidates = append(candidates, pod.Shadowed...)
			if len(running) == 0 && !slices.ContainsFunc(candidates, namedAsManifest) {
				continue
			}
		}
		if !slices.ContainsFunc(candidates, func(manifest manifests.Definition) bool { return runs(running, manifest) }) {
			return nil, fmt.Errorf("%s on %s: %s, while %s says %s", pod.Name, node.Name, describe(running), pod.Winner.File, strings.Join(pod.Winner.Images, ", "))
		}
		all = append(all, running...)
	}
	return all, nil
}

func containersOf(pod manifests.Pod, node evidence.Node) []evidence.Container {
	return slices.DeleteFunc(slices.Clone(node.Containers.Value), func(c evidence.Container) bool {
		return c.Namespace != pod.Namespace || c.Pod != pod.Name+"-"+node.Hostname
	})
}

func runs(running []evidence.Container, manifest manifests.Definition) bool {
	lacks := func(image string) bool {
		return !slices.ContainsFunc(running, func(c evidence.Container) bool { return slices.Contains(c.Images, image) })
	}
	return len(running) == len(manifest.Images) && !slices.ContainsFunc(manifest.Images, lacks)
}

func namedAsManifest(manifest manifests.Definition) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(manifest.File))
}
