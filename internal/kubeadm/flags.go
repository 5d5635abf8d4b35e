package kubeadm

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The programs that kubeadm gives flags to.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Etcd              = "etcd"
	KubeletProgram    = "kubelet"
)

// Programs returns them all.
func Programs() []string { return append(StaticPods(), KubeletProgram) }

// StaticPods returns all of them but the kubelet.
func StaticPods() []string { return []string{Etcd, APIServer, ControllerManager, Scheduler} }

// flagPaths says where a document has the flags of each program.
var flagPaths = map[string][]string{
	APIServer: {"apiServer", "extraArgs"}, ControllerManager: {"controllerManager", "extraArgs"}, Scheduler: {"scheduler", "extraArgs"},
	Etcd: {"etcd", "local", "extraArgs"}, KubeletProgram: {"nodeRegistration", "kubeletExtraArgs"},
}

// readArguments takes v1beta3's mapping and v1beta4's list alike.
func readArguments(document tree) error {
	for _, at := range flagPaths {
		given, _, _ := unstructured.NestedFieldNoCopy(document, at...)
		flags := tree{}
		add := func(name string, value any) {
			values, _ := flags[name].([]any)
			flags[name] = append(values, strings.TrimSuffix(fmt.Sprint(value), "<nil>"))
		}
		switch given := given.(type) {
		case nil:
			unstructured.RemoveNestedField(document, at...)
			continue
		case tree:
			for name, value := range given {
				add(name, value)
			}
		case []any:
			for _, item := range given {
				flag, _ := item.(tree)
				if textAt(flag, "name") == "" {
					return fmt.Errorf("an entry of %s has no name", strings.Join(at, "."))
				}
				add(textAt(flag, "name"), flag["value"])
			}
		default:
			return fmt.Errorf("%s is neither a list nor a mapping", strings.Join(at, "."))
		}
		if err := unstructured.SetNestedField(document, flags, at...); err != nil {
			return err
		}
	}
	return nil
}

func flagsAt(document tree, program string) tree {
	found, _, _ := unstructured.NestedFieldNoCopy(document, flagPaths[program]...)
	flags, _ := found.(tree)
	return flags
}

func writeArguments(document tree, asList bool) {
	for program, at := range flagPaths {
		flags := flagsAt(document, program)
		list := []any{}
		for _, name := range slices.Sorted(maps.Keys(flags)) {
			for _, value := range flags[name].([]any) {
				list, flags[name] = append(list, tree{"name": name, "value": value}), value
			}
		}
		if asList && flags != nil {
			_ = unstructured.SetNestedField(document, list, at...) // The path has just been read.
		}
	}
}

// Flag is one that a program is given. Name has no dashes in front.
type Flag struct{ Program, Name, Value string }

func (f Flag) String() string { return "--" + f.Name + "=" + f.Value }

// Flags reads a command line. A word that is no flag is the value of the flag before it.
func Flags(program string, words []string) (flags []Flag) {
	open := false
	for _, word := range words {
		if strings.HasPrefix(word, "-") {
			name, value, given := strings.Cut(strings.TrimLeft(word, "-"), "=")
			if open = !given; open {
				value = "true"
			}
			flags = append(flags, Flag{program, name, value})
		} else if open {
			flags[len(flags)-1].Value, open = word, false
		}
	}
	return flags
}

var assignment = regexp.MustCompile(`(?m)^\s*KUBELET_\w*ARGS=(.*)$`)

// KubeletFlags reads kubeadm-flags.env or /etc/default/kubelet.
func KubeletFlags(environment string) (flags []Flag) {
	for _, match := range assignment.FindAllStringSubmatch(strings.ReplaceAll(environment, "\\\n", " "), -1) {
		flags = append(flags, Flags(KubeletProgram, strings.Fields(strings.NewReplacer(`"`, "", `'`, "").Replace(match[1])))...)
	}
	return flags
}

// Flags returns those that the configuration gives a program.
func (c *Config) Flags(program string) (all []Flag) {
	for _, kind := range []string{Cluster, Init, Join} {
		flags := flagsAt(c.documents[kind], program)
		for _, name := range slices.Sorted(maps.Keys(flags)) {
			for _, value := range flags[name].([]any) {
				all = append(all, Flag{program, name, value.(string)})
			}
		}
	}
	return all
}

// SetFlag gives a flag that the configuration has another value.
func (c *Config) SetFlag(flag Flag) {
	for _, document := range c.documents {
		if flags := flagsAt(document, flag.Program); flags[flag.Name] != nil {
			flags[flag.Name] = []any{flag.Value}
		}
	}
}

// RemoveFlag takes one out.
func (c *Config) RemoveFlag(flag Flag) {
	for _, document := range c.documents {
		delete(flagsAt(document, flag.Program), flag.Name)
	}
}

// Mount is a directory or a file of the node that a static pod sees.
type Mount struct{ Name, HostPath, MountPath string }

// Mounts returns the extra volumes of a static pod.
func (c *Config) Mounts(program string) (mounts []Mount) {
	volumes, _, _ := unstructured.NestedSlice(c.documents[Cluster], flagPaths[program][0], "extraVolumes")
	for _, item := range volumes {
		volume, _ := item.(tree)
		mounts = append(mounts, Mount{textAt(volume, "name"), textAt(volume, "hostPath"), textAt(volume, "mountPath")})
	}
	return mounts
}

var (
	readsFile = regexp.MustCompile(`(^|-)(file|cafile|certfile|keyfile|config|kubeconfig|certificate-authority|client-certificate|client-key)$`)
	// everyNodeHas is what kubeadm makes, in its own directory or in kubespray's, and the system's authorities.
	everyNodeHas = regexp.MustCompile(`^/etc/kubernetes/((pki|ssl)/((etcd/)?ca|front-proxy-(ca|client)|apiserver(-(kubelet|etcd)-client)?|sa|etcd/(server|peer|healthcheck-client))\.(crt|key|pub)` +
		`|(admin|kubelet|bootstrap-kubelet|scheduler|controller-manager)\.conf)$|^/var/lib/kubelet/config\.yaml$|^/etc/ssl/certs/ca-certificates\.crt$`)
)

// File is the node's file that a flag has its program read. It is empty unless that is one which the user has to bring.
func (f Flag) File(mounts []Mount) string {
	if file := OnNode(f.Value, mounts); f.NamesFile() && f.Name != "log-file" && !everyNodeHas.MatchString(file) {
		return file
	}
	return ""
}

// NamesFile reports whether a flag's value is the path of one.
func (f Flag) NamesFile() bool { return readsFile.MatchString(f.Name) && path.IsAbs(f.Value) }

// OnNode is where a node has what a pod sees at a path.
func OnNode(inPod string, mounts []Mount) string {
	file, longest := path.Clean(inPod), 0
	for _, mount := range mounts {
		inside := path.Clean(mount.MountPath)
		if rest, below := strings.CutPrefix(path.Clean(inPod)+"/", inside+"/"); below && len(inside) > longest {
			file, longest = path.Join(mount.HostPath, rest), len(inside)
		}
	}
	return file
}
