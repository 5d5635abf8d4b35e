package input

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/scenario"
)

func (r *reader) cluster() (c scenario.Cluster, err error) {
	c = r.plan.Cluster
	if c.Files, err = r.files(c.Files); err != nil {
		return c, fmt.Errorf("cluster.files: %w", err)
	}
	if _, err = Images(r.plan); err != nil {
		return c, fmt.Errorf("cluster.images: %w", err)
	}
	if c.CNI != nil {
		c.CNI = new(*c.CNI)
		if c.CNI.Objects, err = r.Objects(*c.CNI); err != nil {
			return c, fmt.Errorf("cluster.cni: %w", err)
		}
	}
	if c.KubeadmConfig != "" {
		if err = r.kubeadm(&c); err != nil {
			return c, fmt.Errorf("%s: %w", r.path(c.KubeadmConfig), err)
		}
	}
	return c, nil
}

func (r *reader) kubeadm(c *scenario.Cluster) error {
	text, err := r.text(r.path(c.KubeadmConfig))
	if err == nil {
		c.Kubeadm, err = kubeadm.Parse(text)
	}
	if err != nil {
		return err
	}
	if c.Kubeadm.NeedsV1beta4() && !c.Kubernetes.AtLeast(kubeadm.V1beta4Minor) {
		return fmt.Errorf("it is v1beta4, which kubeadm %s cannot read: give the v1beta3 that the cluster has at that release", c.Kubernetes)
	}
	c.ExternalEtcd = c.ExternalEtcd || c.Kubeadm.ExternalEtcd()
	facts := kubeadm.Facts{Kubernetes: c.Kubernetes, Workers: c.Workers > 0, OwnNetwork: c.CNI != nil, Declared: declared(*c, r.plan.TimeoutsInForce())}
	r.replaced = append(c.Kubeadm.Fit(facts), r.replaced...)
	c.PodSubnet = cmp.Or(c.PodSubnet, c.Kubeadm.PodSubnet())
	// kubeadm would wait for minutes, and then say only that the control plane is not there.
	for _, program := range kubeadm.Programs() {
		for _, flag := range c.Kubeadm.Flags(program) {
			if file := flag.File(c.Kubeadm.Mounts(program)); file != "" && !slices.ContainsFunc(c.Files, func(f scenario.File) bool { return f.To == file }) {
				return fmt.Errorf("%s of %s needs a file: add {from: FILE, to: %s} to cluster.files, or --file FILE:%[3]s to the flags", flag, program, file)
			}
		}
	}
	return c.CheckEtcd()
}

// declared lists the settings that the plan's own fields decide.
func declared(c scenario.Cluster, t scenario.Timeouts) (settings []kubeadm.Setting) {
	add := func(given bool, kind, paths string) {
		if given {
			settings = append(settings, kubeadm.Setting{Kind: kind, Path: paths})
		}
	}
	add(t.FileCheckFrequency != 0, kubeadm.Kubelet, "fileCheckFrequency")
	add(t.SyncFrequency != 0, kubeadm.Kubelet, "syncFrequency")
	add(t.CrashBackOff != 0, kubeadm.Kubelet, "crashLoopBackOff.maxContainerRestartPeriod featureGates.KubeletCrashLoopBackOffMax")
	add(t.APIRequest != 0, kubeadm.Cluster, "apiServer.extraArgs.request-timeout")
	add(c.NoLeaderElection, kubeadm.Cluster, "controllerManager.extraArgs.leader-elect scheduler.extraArgs.leader-elect")
	add(c.PodSubnet != "", kubeadm.Cluster, "networking.podSubnet")
	add(c.ExternalEtcd, kubeadm.Cluster, "etcd.local")
	return settings
}

// maxFiles bounds those of cluster.files, each of which is a command on each node.
const maxFiles = 500

// files gives each its content and its mode, and spells out a directory.
func (r *reader) files(given []scenario.File) (all []scenario.File, err error) {
	for _, file := range given {
		if file.From == "" {
			file.Mode, file.Content = cmp.Or(file.Mode, 0o644), r.filled(file.Content)
			all = append(all, file)
			continue
		}
		err := r.walk(r.path(file.From), func(name, below string) error {
			if len(all) == maxFiles {
				return fmt.Errorf("there are more than the limit of %d", maxFiles)
			}
			inner := file
			inner.To = path.Join(file.To, filepath.ToSlash(below))
			data, err := r.bytes(name)
			if inner.Content = string(data); isText(data) {
				inner.Content = r.filled(Text(data))
			}
			if info, err := os.Stat(name); err == nil && info.Mode()&0o100 != 0 {
				inner.Mode = cmp.Or(inner.Mode, 0o755)
			}
			inner.Mode = cmp.Or(inner.Mode, 0o644)
			all = append(all, inner)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// isText is false of what has to reach a node byte for byte.
func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsRune(data, 0) || bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}

// walk visits a file, or each below a directory with its path in there. It passes over what is hidden.
func (r *reader) walk(root string, visit func(name, below string) error) error {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return visit(root, "")
	}
	return fs.WalkDir(os.DirFS(root), ".", func(below string, entry fs.DirEntry, err error) error {
		hidden := err == nil && below != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil || hidden || entry.IsDir():
			return err
		}
		return visit(filepath.Join(root, below), below)
	})
}
