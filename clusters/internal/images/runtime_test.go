package images

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

func TestANodeRecordsItsRuntime(t *testing.T) {
	const (
		containerd = "#!/bin/sh\necho containerd github.com/containerd/containerd/v2 v2.1.4 75cb2b7\n"
		runc       = "#!/bin/sh\necho runc version 1.3.0; echo spec: 1.2.1\n"
		broken     = "#!/bin/sh\nexit 1\n"
	)
	for name, c := range map[string]struct {
		files                  []archive.File
		runcText, wantedOfRunc string
	}{
		"where kind has them": {[]archive.File{
			{Path: "/usr/local/bin/containerd", Text: containerd}, {Path: "/usr/local/sbin/runc", Text: runc}, {Path: "/usr/sbin/runc", Text: broken},
		}, runc, "1.3.0"},
		"where Debian has them": {[]archive.File{
			{Path: "/usr/local/bin/containerd", Link: "/usr/bin/containerd"}, {Path: "/usr/bin/containerd", Text: containerd}, {Path: "/usr/sbin/runc", Text: runc},
		}, runc, "1.3.0"},
		"one does not run here": {[]archive.File{{Path: "/usr/bin/containerd", Text: containerd}, {Path: "/usr/sbin/runc", Text: broken}}, broken, "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRegistry(t)
			r.push(t, "node:"+version.String(), c.files...)
			component := func(name, version, text string) release.Component {
				return release.Component{Name: name, Version: version, Source: "taken from " + r.repository, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))}
			}
			for _, status := range []int32{0, http.StatusForbidden} {
				r.status.Store(status)
				NewWithT(t).Expect(must(r.Node(t.Context(), version)).Components).To(ContainElements(
					component("containerd", "v2.1.4", containerd), component("runc", c.wantedOfRunc, c.runcText)))
			}
		})
	}
}
