package images

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/release"
)

var version = release.Version{Major: 1, Minor: 34, Patch: 3}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testRegistry is an in-process mirror of every registry and of the downloads, and a Source that asks no other.
type testRegistry struct {
	Source
	host      string
	downloads atomic.Int32
	// status, if it is set, is the answer to everything.
	status atomic.Int32
	// files are the downloads, by their paths.
	files map[string]string
}

const hangUp = -1

func newRegistry(t *testing.T) *testRegistry {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	// No build may start if a pull goes wrong.
	t.Setenv("PATH", t.TempDir())
	r := &testRegistry{files: map[string]string{}}
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if status := r.status.Load(); status == hangUp {
			panic(http.ErrAbortHandler)
		} else if status != 0 {
			w.WriteHeader(int(status))
			return
		}
		if file, found := r.files[request.URL.Path]; found {
			_, _ = io.WriteString(w, file)
			return
		}
		if request.Method == http.MethodGet && strings.Contains(request.URL.Path, "/blobs/") {
			r.downloads.Add(1)
		}
		handler.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.host = strings.TrimPrefix(server.URL, "http://")
	t.Setenv("RELAPSE_NODE_REPOSITORY", r.host+"/node")
	t.Setenv("RELAPSE_REGISTRY_MIRROR", r.host)
	t.Setenv("RELAPSE_DOWNLOAD_MIRROR", server.URL)
	r.Source = NewSource(&cache.Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)}, nil)
	return r
}

func (r *testRegistry) push(t *testing.T, reference string, entries ...archive.File) {
	image := must(withFiles(emptyImage(), v1.Config{Entrypoint: []string{"/usr/local/bin/entrypoint", "/sbin/init"}}, entries...))
	if err := remote.Write(must(name.NewTag(r.host+"/"+reference)), image); err != nil {
		t.Fatal(err)
	}
}

const etcdImage = "registry.k8s.io/etcd:3.6.5-0"

// listing is a kubeadm that asks for some images.
func listing(images ...string) string { return "#!/bin/sh\necho " + strings.Join(images, " ") + "\n" }

// pushNode publishes a fake node image, whose every program is a script that lists one image.
func (r *testRegistry) pushNode(t *testing.T, paths []string) {
	var entries []archive.File
	for _, path := range paths {
		entries = append(entries, archive.File{Path: path, Text: listing(etcdImage), Executable: true})
	}
	r.push(t, "node:"+version.String(), entries...)
}

func TestAPulledNodeIsHardened(t *testing.T) {
	r := newRegistry(t)
	r.pushNode(t, nodeContract)
	node := must(r.Node(t.Context(), version))
	var tarred bytes.Buffer
	if err := node.WriteArchive(&tarred); err != nil {
		t.Fatal(err)
	}
	tag := must(name.NewTag(node.Tag))
	loaded := must(tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(tarred.Bytes())), nil }, &tag))
	files := map[string]string{}
	err := walkImage(loaded, func(name string, content io.Reader) error {
		files[name] = string(must(io.ReadAll(content)))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if entrypoint := must(loaded.ConfigFile()).Config.Entrypoint; len(entrypoint) != 1 || files[entrypoint[0]] != hardenScript {
		t.Errorf("the entrypoint %q is not the hardening script", entrypoint)
	}
	if _, masked := files["/etc/systemd/system/getty.target"]; !masked || files["/usr/bin/kubeadm"] == "" {
		t.Error("the image should have both the masks and the base's files")
	}
	if got, want := node.Components[0].Digest, must(remote.Head(must(name.NewTag(r.repository+":"+version.String())))).Digest.String(); got != want {
		t.Errorf("recorded %s, pulled %s", got, want)
	}
}

func TestNodesAreCachedByContent(t *testing.T) {
	r := newRegistry(t)
	r.pushNode(t, nodeContract)
	first := must(r.Node(t.Context(), version)).Tag
	r.downloads.Store(0)
	if again := must(r.Node(t.Context(), version)).Tag; again != first || r.downloads.Load() != 0 {
		t.Errorf("got %s after %d downloads, want %s after none", again, r.downloads.Load(), first)
	}
	r.status.Store(http.StatusForbidden)
	if offline := must(r.Node(t.Context(), version)).Tag; offline != first {
		t.Errorf("got %s with the registry away, want %s", offline, first)
	}
	r.status.Store(0)
	r.pushNode(t, append(slices.Clone(nodeContract), "/new"))
	if must(r.Node(t.Context(), version)).Tag == first {
		t.Error("a tag that moved gave the old image")
	}
}

func TestAnImageThatIsNoNodeIsRefused(t *testing.T) {
	r := newRegistry(t)
	r.pushNode(t, nodeContract[1:])
	if err := must(r.Node(t.Context(), version)).WriteArchive(io.Discard); err == nil || !strings.HasSuffix(err.Error(), "lacks "+nodeContract[0]) {
		t.Errorf("got %v", err)
	}
}

func TestAPulledReleaseHasWhatItsKubeadmAsksFor(t *testing.T) {
	r := newRegistry(t)
	r.pushNode(t, nodeContract)
	r.push(t, etcdImage, archive.File{Path: "/etcd", Text: "etcd"})
	pulled := must(r.Release(t.Context(), version))
	for _, program := range release.NodePrograms() {
		if must(os.Stat(pulled.Program(program))).Mode()&0o100 == 0 {
			t.Errorf("%s is not executable", program)
		}
	}
	etcd := pulled.Components[len(pulled.Components)-1]
	tag := must(name.NewTag(etcdImage))
	if etcd.Name != "etcd" || etcd.Image != tag.String() || etcd.Digest != must(remote.Head(must(name.NewTag(r.host+"/"+etcdImage)))).Digest.String() {
		t.Errorf("got %+v", etcd)
	}
	if _, err := tarball.ImageFromPath(pulled.Images(), &tag); err != nil {
		t.Error(err)
	}

	r.status.Store(http.StatusForbidden)
	prediction := r.Predict()
	if prediction.Release(t.Context(), version); prediction.Err() != nil || len(prediction.Builds) > 0 {
		t.Errorf("with all in the cache and the registry away, it predicts %v and the builds %q", prediction.Err(), prediction.Builds)
	}
}

func TestAMirrorThatIsNoRegistryIsRefused(t *testing.T) {
	for mirror, valid := range map[string]bool{
		"mirror.example:5000": true, "mirror.example/cache/": true, "localhost:5000": true,
		"https://mirror.example": false, "mirror/cache": false, "user:secret@mirror.example": false,
	} {
		t.Setenv("RELAPSE_REGISTRY_MIRROR", mirror)
		if _, err := NewSource(nil, nil).locate(etcdImage); (err == nil) != valid || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s: got %v", mirror, err)
		}
	}
}

func TestOnlyWhatIsMissingOrOutOfReachIsBuilt(t *testing.T) {
	const building, stopping = "go is not on PATH: install it", "so try again, log in, or name a mirror"
	for status, want := range map[int32]string{
		http.StatusNotFound: building, http.StatusForbidden: building,
		http.StatusUnauthorized: stopping, http.StatusTeapot: stopping, hangUp: stopping,
	} {
		r := newRegistry(t)
		r.status.Store(status)
		if _, err := r.Release(t.Context(), version); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %d: got %v, want %q", status, err, want)
		}
		prediction := r.Predict()
		if prediction.Release(t.Context(), version); prediction.Err() == nil || !strings.Contains(prediction.Err().Error(), want) {
			t.Errorf("after %d: predicted %v, want %q", status, prediction.Err(), want)
		}
	}
}

func TestAPulledNodeKeepsItsImagesOutOfVar(t *testing.T) {
	r := newRegistry(t)
	r.pushNode(t, []string{"/var/lib/containerd/content/blob", "/var/lib/containerd-other"})
	var files []string
	err := walkImage(must(r.Node(t.Context(), version)).image, func(name string, _ io.Reader) error {
		files = append(files, name)
		return nil
	})
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(files).To(ContainElements("/kind/relapse/containerd/content/blob", "/var/lib/containerd-other"))
	g.Expect(files).NotTo(ContainElement(HavePrefix("/var/lib/containerd/")))
}

func TestACacheClaimsOnlyItsOwnTags(t *testing.T) {
	r := newRegistry(t)
	r.pushNode(t, nodeContract)
	tag := must(r.Node(t.Context(), version)).Tag
	if !must(path.Match(OwnTags(r.Cache), tag)) || must(path.Match(OwnTags(&cache.Cache{Dir: t.TempDir()}), tag)) {
		t.Errorf("%s should match %s, and no other cache's pattern", tag, OwnTags(r.Cache))
	}
}
