package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

// podEdit gives the step that makes what a manifest has beyond kubeadm's configuration. It is nil if that is nothing.
func (c *Capture) podEdit(pod corev1.Pod, stored *kubeadm.Config) func(node string) scenario.SketchStep {
	edit := scenario.SketchPodEdit{Pod: pod.Name}
	flags, configured := kubeadm.FlagsOf(pod), stored.Flags(pod.Name)
	edited := kubeadm.Edited(flags, configured)
	for _, flag := range flags {
		// An edit replaces all the values of a flag.
		if !slices.Contains(edited, flag.Name) {
			continue
		}
		taken := c.takeEdit(flag, kubeadm.MountsOf(pod))
		if edit.Flags = append(edit.Flags, taken...); taken == nil {
			c.unrehearsed = append(c.unrehearsed, "--"+flag.Name+" of "+pod.Name)
		}
	}
	edit.Without, edit.Patch = kubeadm.Missing(pod.Name, flags, configured), c.podPatch(pod, stored)
	if len(edit.Flags)+len(edit.Without) == 0 && edit.Patch == nil {
		return nil
	}
	c.note("What kubeadm's patches have set looks like an edit by hand. If you upgrade with --patches, give them as cluster.patches in place of those edits.")
	return func(node string) scenario.SketchStep {
		own := edit
		own.Node = node
		return scenario.SketchStep{EditPod: &own}
	}
}

// takeEdit gives the flag as it can be set here, if it can.
func (c *Capture) takeEdit(flag kubeadm.Flag, mounts []kubeadm.Mount) []string {
	fitted, kept, why := flag.Fit()
	if why != "" {
		c.note("%s of %s: %s.", flag, flag.Program, why)
	}
	if kept {
		if fitted, kept = c.takeFlag(fitted, mounts); kept {
			return []string{fitted.String()}
		}
	}
	return nil
}

// podPatch has the mounts, variables and resources that kubeadm has not given a pod.
func (c *Capture) podPatch(pod corev1.Pod, stored *kubeadm.Config) *scenario.SketchPatch {
	own, patch := pod.Spec.Containers[0], &scenario.SketchPatch{}
	container := corev1.Container{Name: pod.Name}
	for _, mount := range stored.AddedMounts(pod) {
		i := slices.IndexFunc(own.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == mount.MountPath })
		container.VolumeMounts = append(container.VolumeMounts, own.VolumeMounts[i])
		// With no type, the runtime makes a directory where there is nothing.
		source := &corev1.HostPathVolumeSource{Path: mount.HostPath}
		if info, err := c.root.Stat(mount.HostPath); err == nil && !info.IsDir() {
			source.Type = new(corev1.HostPathFileOrCreate)
		}
		patch.Spec.Volumes = append(patch.Spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{HostPath: source}})
	}
	for _, variable := range own.Env {
		if kubeadm.NamesProxy(variable) {
			c.note("%s of %s is left out: the nodes reach no proxy.", variable.Name, pod.Name)
		}
	}
	for _, variable := range stored.AddedVariables(pod) {
		variable.Value = c.variable(variable.Name, variable.Value)
		container.Env = append(container.Env, variable)
	}
	container.Resources.Limits = own.Resources.Limits
	if !kubeadm.HasDefaultRequests(pod) {
		c.unrehearsed = append(c.unrehearsed, "the requests of "+pod.Name)
	}
	if len(pod.Spec.Containers) > 1 || len(pod.Spec.InitContainers) > 0 {
		c.unrehearsed = append(c.unrehearsed, "the other containers of "+pod.Name)
	}
	if len(container.VolumeMounts)+len(container.Env)+len(container.Resources.Limits) == 0 {
		return nil
	}
	patch.Spec.Containers = []corev1.Container{container}
	return patch
}

// kubeletEdit compares the kubelet's file with the ConfigMap from which an upgrade writes it anew.
func (c *Capture) kubeletEdit(stored *kubeadm.Config, start release.Version) (func(node string) scenario.SketchStep, error) {
	var edit scenario.SketchKubeletEdit
	for _, name := range kubeadm.KubeletFlagFiles() {
		text, err := c.root.Read(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, flag := range kubeadm.KubeletFlags(text) {
			if name != kubeadm.KubeletFlagsFile || !flag.IsKubeadms(nil) {
				edit.Flags = append(edit.Flags, c.takeEdit(flag, nil)...)
			}
		}
	}
	text, err := c.root.Read(kubeadm.KubeletConfigFile)
	if errors.Is(err, fs.ErrNotExist) {
		c.note("There is no %s, so edits to it are not known.", kubeadm.KubeletConfigFile)
	} else if edit.Config, err = c.kubeletFields(text, err, stored, start); err != nil {
		return nil, fmt.Errorf("%s: %w", kubeadm.KubeletConfigFile, err)
	}
	if len(edit.Flags) == 0 && edit.Config == nil {
		return nil, nil
	}
	return func(node string) scenario.SketchStep {
		own := edit
		own.Node = node
		return scenario.SketchStep{EditKubelet: &own}
	}, nil
}

func (c *Capture) kubeletFields(text string, unread error, stored *kubeadm.Config, start release.Version) ([]byte, error) {
	now, err := kubeadm.Parse(text)
	if err = cmp.Or(unread, err); err != nil || !now.Has(kubeadm.Kubelet) {
		return nil, err
	}
	if !stored.Has(kubeadm.Kubelet) {
		c.note("The ConfigMap kubelet-config is not known, so the kubelet's file stands for it, and no edit to that file shows.")
		c.config = kubeadm.Merge(c.config, now)
		return nil, nil
	}
	edits := now.Beyond(stored, kubeadm.Kubelet)
	for _, replaced := range edits.Fit(kubeadm.Facts{Kubernetes: start}) {
		c.note("%s.", replaced)
		c.unrehearsed = append(c.unrehearsed, replaced.Setting)
	}
	was, is := kubeadm.Settings{}, kubeadm.Settings{}
	storedText, err := stored.Beyond(kubeadm.Merge(), kubeadm.Kubelet).YAML()
	err = cmp.Or(err, was.AddKubelet([]byte(storedText)), is.AddKubelet([]byte(text)))
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if is[name] == "" {
			c.unrehearsed = append(c.unrehearsed, "the lack of "+kubeadm.Kubelet+"."+name)
		}
	}
	fields := edits.Fields(kubeadm.Kubelet)
	if err != nil || fields == nil {
		return nil, err
	}
	if text, err = c.sanitize(string(fields)); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON([]byte(text))
}
