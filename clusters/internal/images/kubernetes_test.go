package images

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/kind/pkg/build/nodeimage"

	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

var prerelease = release.Version{Major: 1, Minor: 37, Suffix: "-rc.1"}

const apiserverImage = "registry.k8s.io/kube-apiserver:v1.37.0-rc.1"

// publishBinaries serves the prerelease's programs, and returns the path of their directory.
func (r *testRegistry) publishBinaries() string {
	dir := "/release/" + prerelease.String() + "/bin/" + platform.String() + "/"
	for _, program := range release.Programs() {
		text := listing(etcdImage, apiserverImage) + "# " + program
		r.files[dir+program], r.files[dir+program+".sha256"] = text, fmt.Sprintf("%x\n", sha256.Sum256([]byte(text)))
	}
	return dir
}

func TestAReleaseWithoutANodeImageNeedsNoToolOfTheHost(t *testing.T) {
	g, r := NewWithT(t), newRegistry(t)
	dir := r.publishBinaries()
	for _, image := range []string{etcdImage, apiserverImage, "registry.k8s.io/pause:3.6"} {
		r.push(t, image, archive.File{Path: "/program", Text: image})
	}
	r.push(t, nodeimage.DefaultBaseImage, archive.File{Path: configPath, Text: "the base's own"},
		archive.File{Path: "/usr/local/bin/containerd", Text: "x"}, archive.File{Path: "/usr/local/sbin/runc", Text: "x"})

	prediction := r.Predict()
	prediction.Node(t.Context(), prerelease)
	g.Expect(prediction.Err()).NotTo(HaveOccurred())
	g.Expect(prediction.Builds).To(BeEmpty())

	node := must(r.Node(t.Context(), prerelease))
	files := map[string]string{}
	g.Expect(walkImage(node.image, func(name string, content io.Reader) error {
		files[name] = string(must(io.ReadAll(content)))
		return nil
	})).To(Succeed())
	g.Expect(files).To(And(HaveKeyWithValue("/usr/bin/kubelet", r.files[dir+"kubelet"]), HaveKeyWithValue(configPath, "the base's own"),
		HaveKeyWithValue("/kind/version", "v1.37.0-rc.1")))
	g.Expect(node.Components).To(ContainElements(
		And(HaveField("Name", "kubeadm"), HaveField("Source", "the official binaries at "+r.host)),
		And(HaveField("Image", apiserverImage), HaveField("Source", "pulled"))))
}

func TestADamagedDownloadIsRefused(t *testing.T) {
	r := newRegistry(t)
	r.files[r.publishBinaries()+"kubelet"] += "damage"
	_, err := r.Release(t.Context(), prerelease)
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("downloading kubelet: kubelet has the digest")))
}

func TestAMirrorsTokenIsInNoError(t *testing.T) {
	r := newRegistry(t)
	r.Source.downloads = "http://canary@" + r.host
	for _, status := range []int32{hangUp, http.StatusUnauthorized} {
		r.status.Store(status)
		NewWithT(t).Expect(r.official(t.Context(), version)).To(MatchError(Not(ContainSubstring("canary"))))
	}
}

func TestOnlyAReleaseThatCondaLacksIsBuilt(t *testing.T) {
	for says, lacks := range map[string]bool{
		"critical libmamba Could not solve for environment specs": true,
		"Download error (6) Could not resolve hostname":           true,
		"Download error (56) Failure when receiving data":         false,
		"No space left on device":                                 false,
	} {
		g, bin := NewWithT(t), t.TempDir()
		t.Setenv("PATH", bin)
		g.Expect(os.WriteFile(filepath.Join(bin, "micromamba"), []byte("#!/bin/sh\necho '"+says+"' >&2; exit 1"), 0o755)).To(Succeed())
		err := fromConda(t.Context(), version, t.TempDir())
		g.Expect(err).To(HaveOccurred())
		g.Expect(errors.Is(err, errUnavailable)).To(Equal(lacks), says)
	}
}

func TestAWholeBuildOfTheUsersBecomesTheReleaseAndItsImages(t *testing.T) {
	g, r := NewWithT(t), newRegistry(t)
	r.push(t, etcdImage, archive.File{Path: "/etcd", Text: "etcd"})
	// Its kubeadm would ask for no apiserver.
	r.push(t, "node:"+prerelease.String(), archive.File{Path: "/usr/bin/kubeadm", Text: listing(etcdImage)})
	r.push(t, publishedPodRoot, archive.File{Path: "/lib/libc", Text: "libc"})
	for _, program := range release.Programs() {
		path := filepath.Join(t.TempDir(), program)
		g.Expect(os.WriteFile(path, []byte(listing(etcdImage, apiserverImage)+"# my "+program), 0o755)).To(Succeed())
		r.Own = append(r.Own, release.Binary{Name: program, Path: path, Digest: must(release.Digest(path)), Release: prerelease})
	}
	components := must(r.Release(t.Context(), prerelease)).Components
	for _, own := range r.Own[:4] {
		g.Expect(components).To(ContainElement(And(HaveField("Name", own.Name), HaveField("Digest", own.Digest), HaveField("Source", "the user's build"))))
	}

	// With all of it in the cache, the missing go does not matter.
	prediction := r.Predict()
	prediction.Release(t.Context(), prerelease)
	g.Expect(prediction.Err()).NotTo(HaveOccurred())
}

func TestStagingModulesAreTakenAsPublished(t *testing.T) {
	const goMod = `module k8s.io/kubernetes
godebug default=go1.26
replace (
	k8s.io/api => ./staging/src/k8s.io/api
	example.com/forked => example.com/fork v1.2.3
)`
	NewWithT(t).Expect(stagingEditOf([]byte(goMod), "v1.37.0-rc.1")).To(Equal([]string{"mod", "edit",
		"-replace=k8s.io/api=k8s.io/api@v0.37.0-rc.1", "-replace=example.com/forked=example.com/fork@v1.2.3", "-godebug=default=go1.26"}))
}
