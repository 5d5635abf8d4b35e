package scenario

import (
	"cmp"
	"regexp"

	"github.com/relapse/relapse/internal/release"
)

var components = []string{
	"kubeadm", "kubelet", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy",
	"etcd", "coredns",
}

func (v Value) componentVersions() map[string]string {
	m := v.mapping("component", components...)
	if len(m.fields) == 0 {
		return nil
	}
	versions := map[string]string{}
	for _, name := range components {
		if field := m.Optional(name); field.Given() {
			versions[name] = field.componentVersion()
		}
	}
	return versions
}

// imageVersion is a version and, for etcd, the revision of its image.
var imageVersion = regexp.MustCompile(`^([^-]*)(-(?:0|[1-9]\d{0,3}))?$`)

func (v Value) componentVersion() string {
	switch v.name {
	case "etcd":
		text := v.Scalar()
		if match := imageVersion.FindStringSubmatch(text); match != nil {
			if version, err := release.Parse(match[1]); err == nil {
				return version.String()[1:] + cmp.Or(match[2], "-0")
			}
		}
		v.Failf("etcd %s is not a full version such as 3.5.21 or 3.5.21-0", Quote(text))
		return ""
	case "coredns":
		text := v.Scalar()
		version, err := release.Parse(text)
		if err != nil {
			v.Failf("coredns %s is not a full version such as v1.12.0", Quote(text))
		}
		return version.String()
	default:
		version := v.version(located{})
		if err := checkStart(version.Version); err != nil {
			v.Failf("%s: %v", v.name, err)
		}
		return version.String()
	}
}
