package verdict

import (
	"errors"
	"fmt"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/manifests"
)

func staticPodsCurrent(s saved) (string, error) {
	var findings []error
	for _, node := range s.after.ControlPlanes() {
		for _, pod := range node.Manifests.Value.Conflicts() {
			// Which file a user's kubelet takes shows only in what runs, which has to be what kubeadm wrote.
			kubeadms := func(manifest manifests.Definition) bool {
				return manifest.File == pod.Name+".yaml" && runs(containersOf(pod, node), manifest)
			}
			if !s.after.OwnKubelet || !kubeadms(pod.Winner) && !slices.ContainsFunc(pod.Shadowed, kubeadms) {
				return "", fmt.Errorf("on %s, %s shadows %s as the manifest of %s", node.Name, pod.Winner.File, pod.Shadowed[0].File, pod.Name)
			}
		}
		_, err := staticContainers(node, s.after.OwnKubelet)
		findings = append(findings, err)
	}
	if s.after.OwnKubelet {
		return "with the user's kubelet, each static pod runs the images of its own manifest", gravest(findings...)
	}
	return "each static pod has one manifest and runs its images", gravest(findings...)
}

func stable(s saved) (string, error) {
	return fmt.Sprintf("the control plane stayed ready and unchanged for %s, and since", evidence.Quiet), gravest(rested(s), undisturbed(s))
}

// calm is what waiting can do for stable, which is nothing once the wait for rest has run out.
func calm(s saved) (string, error) {
	if s.record.Rest != nil && s.record.Rest.Error != "" {
		return "", nil
	}
	_, err := Settled(*s.after)
	return "", gravest(err, undisturbed(s))
}

func rested(s saved) error {
	rest := s.record.Rest
	if rest == nil {
		return fmt.Errorf("%w: there was no quiet window", ErrUnseen)
	}
	if rest.Error != "" {
		return errors.New(rest.Error)
	}
	fingerprint, err := Settled(*s.after)
	if err == nil && fingerprint != rest.Value {
		return errors.New("a control-plane container was replaced after the quiet window")
	}
	return err
}

// undisturbed finds what came and went between two looks at the cluster.
func undisturbed(s saved) (unseen error) {
	if !s.record.Observed {
		return nil
	}
	for _, node := range s.after.ControlPlanes() {
		changes := s.timeline.changes(node.Name)
		if len(changes) == 0 {
			unseen = fmt.Errorf("%w: the runtime of %s was not watched", ErrUnseen, node.Name)
		}
		static := func(name string) bool {
			return slices.ContainsFunc(node.Manifests.Value.Pods, func(pod manifests.Pod) bool {
				return name == pod.Namespace+"/"+pod.Name+"-"+node.Hostname
			})
		}
		for _, e := range lastOf(evidence.Quiet, s.after.Time).of(changes) {
			ago := brief(s.after.Time.Sub(e.Time))
			if c := e.Container; c != nil && c.ExitCode != nil && static(c.Pod) {
				return errorAt(e, "%s on %s exited with %d, %s before the last look", c.Name, node.Name, *c.ExitCode, ago)
			}
			if e.Sandbox != nil && static(e.Sandbox.Pod) {
				return errorAt(e, "the sandbox of %s changed %s before the last look", e.Sandbox.Pod, ago)
			}
		}
	}
	return unseen
}
