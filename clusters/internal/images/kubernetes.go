package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/release"
)

// programs is a directory of binaries, and where they are from.
type programs struct{ dir, source string }

func (p programs) path(name string) string { return filepath.Join(p.dir, name) }

// nodePrograms are those of the version's published node image, if it has one.
func (s Source) nodePrograms(ctx context.Context, version release.Version) (p programs, err error) {
	node, err := s.publishedNode(ctx, version)
	if errors.Is(err, errUnavailable) {
		return s.kubernetes(ctx, version)
	} else if err != nil {
		return p, err
	}
	p.source = "taken from " + node.repository
	name, inputs := nodeProgramsEntry(version, node.digest)
	p.dir, err = s.Cache.Get(ctx, name, inputs, func(dir string) error {
		return walkImage(node.image, func(name string, content io.Reader) error {
			if bin, program := path.Split(name); bin == "/usr/bin/" && slices.Contains(release.NodePrograms(), program) {
				return writeProgram(filepath.Join(dir, program), content)
			}
			return nil
		})
	})
	return p, err
}

func nodeProgramsEntry(version release.Version, nodeDigest string) (name string, inputs []string) {
	return "programs-" + version.String(), []string{nodeDigest, platform.String()}
}

func (s Source) kubernetesEntry(version release.Version) (name string, inputs []string) {
	inputs = []string{"programs", platform.String()}
	for _, binary := range release.Whole(s.Own, version) {
		inputs = append(inputs, binary.Digest)
	}
	return "kubernetes-" + version.String(), inputs
}

// kubernetes returns every binary of a release, from the first source that has it.
func (s Source) kubernetes(ctx context.Context, version release.Version) (p programs, err error) {
	name, inputs := s.kubernetesEntry(version)
	p.source, p.dir, err = cache.Value(ctx, s.Cache, name, inputs, func(dir string) (string, error) {
		if own := release.Whole(s.Own, version); own != nil {
			return "the user's build", copyOwn(own, dir)
		}
		official := s.official(ctx, version)
		if official == nil {
			return "the official binaries at " + s.downloadHost(), s.download(ctx, version, dir)
		} else if !errors.Is(official, errUnavailable) {
			return "", official
		}
		conda := fromConda(ctx, version, dir)
		if !errors.Is(conda, errUnavailable) {
			return "conda-forge", conda
		}
		s.Cache.Progress.Printf("set-up: %s is built from its Go module, which takes about 15 minutes on two cores: %v; conda-forge: %v", version, official, conda)
		module := kubernetesModule(version)
		return module.origin(), module.build(ctx, dir)
	})
	return p, err
}

func copyOwn(own []release.Binary, dir string) error {
	for _, binary := range own {
		file, err := os.Open(binary.Path)
		if err != nil {
			return err
		}
		if err := errors.Join(writeChecked(filepath.Join(dir, binary.Name), file, binary.Digest), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// condaLacks is how micromamba says that a package is missing, or that the channel is out of reach.
var condaLacks = regexp.MustCompile(`Could not solve for environment specs|Download error \((6|7|28)\)[^\[\n]*|(response|status): 40[34]`)

func fromConda(ctx context.Context, version release.Version, dir string) error {
	if version.Suffix != "" {
		return fmt.Errorf("%w: there are only releases", errUnavailable)
	} else if _, err := exec.LookPath("micromamba"); err != nil {
		return fmt.Errorf("%w: micromamba is not on PATH", errUnavailable)
	}
	work := filepath.Join(dir, "work")
	args := []string{"create", "--yes", "--root-prefix", work, "--prefix", filepath.Join(work, "env"),
		"--override-channels", "--channel", "conda-forge", "--no-deps"}
	for _, part := range []string{"server", "node", "client"} {
		args = append(args, "kubernetes-"+part+"=="+strings.TrimPrefix(version.String(), "v"))
	}
	cmd := command.New(ctx, "micromamba", args...)
	// Otherwise it notes the environment in the user's home.
	cmd.Env = append(cmd.Env, "MAMBA_REGISTER_ENVS=false", "XDG_CACHE_HOME="+work)
	err := command.RunGroup(cmd, syscall.SIGKILL)
	if err != nil && condaLacks.MatchString(err.Error()) {
		err = fmt.Errorf("%w: %s", errUnavailable, condaLacks.FindString(err.Error()))
	}
	for _, program := range release.Programs() {
		if err == nil {
			err = os.Rename(filepath.Join(work, "env", "bin", program), filepath.Join(dir, program))
		}
	}
	return errors.Join(err, os.RemoveAll(work))
}

// kubernetesModule has the tags and the stamps of upstream's own build, but for the commit, which a module does not name.
func kubernetesModule(version release.Version) goProgram {
	p := goProgram{name: "kubeadm", module: "k8s.io/kubernetes", version: version.String(), staged: true, tags: []string{"selinux", "notest", "grpcnotrace"}, usual: 13 * time.Minute}
	for _, program := range release.Programs() {
		p.packages = append(p.packages, p.module+"/cmd/"+program)
	}
	for _, stamped := range []string{"k8s.io/client-go/pkg/version", "k8s.io/component-base/version"} {
		p.stamps = append(p.stamps, stamped+".gitVersion="+version.String(), stamped+".gitTreeState=archive", stamped+".gitCommit=",
			fmt.Sprintf("%s.gitMajor=%d", stamped, version.Major), fmt.Sprintf("%s.gitMinor=%d", stamped, version.Minor))
	}
	return p
}
