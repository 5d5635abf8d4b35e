package manifests

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

const labelPattern = `[a-z0-9]([a-z0-9-]*[a-z0-9])?`

var (
	dnsLabel     = regexp.MustCompile(`^` + labelPattern + `$`)
	dnsSubdomain = regexp.MustCompile(`^` + labelPattern + `(\.` + labelPattern + `)*$`)
)

// validate applies only rules that hold in every release. To reject a pod that
// the kubelet accepts would hide a conflict.
func (m manifest) validate() error {
	if m.metadata.name == "" {
		return errors.New("no metadata.name")
	}
	// The kubelet validates after it appends the node's name. This is the shortest one.
	if name := m.metadata.name + "-n"; len(name) > 253 || !dnsSubdomain.MatchString(name) {
		return fmt.Errorf("name %.60q is not a lower-case DNS name", m.metadata.name)
	}
	if !isLabel(m.metadata.namespace) {
		return fmt.Errorf("namespace %.70q is not a lower-case DNS label", m.metadata.namespace)
	}
	if len(m.spec.containers) == 0 {
		return errors.New("no spec.containers")
	}
	seen := map[string]bool{}
	for _, c := range m.allContainers() {
		switch {
		case c.name == "":
			return errors.New("a container has no name")
		case !isLabel(c.name):
			return fmt.Errorf("container name %.70q is not a lower-case DNS label", c.name)
		case seen[c.name]:
			return fmt.Errorf("two containers are named %q", c.name)
		case c.image == "":
			return fmt.Errorf("container %q has no image", c.name)
		}
		seen[c.name] = true
	}
	return nil
}

// validateAsPod finds what an edit by hand most often breaks: a field's type, or the tie of a mount to its volume.
func validateAsPod(data []byte) error {
	var pod corev1.Pod
	if err := json.Unmarshal(data, &pod); err != nil {
		return err
	}
	volumes := map[string]bool{}
	for _, volume := range pod.Spec.Volumes {
		if volumes[volume.Name] {
			return fmt.Errorf("two volumes are named %.70q", volume.Name)
		}
		volumes[volume.Name] = true
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, mount := range c.VolumeMounts {
			if !volumes[mount.Name] {
				return fmt.Errorf("container %q mounts %.70q, which is not among the volumes", c.Name, mount.Name)
			}
		}
	}
	return nil
}

func isLabel(s string) bool { return len(s) <= 63 && dnsLabel.MatchString(s) }
