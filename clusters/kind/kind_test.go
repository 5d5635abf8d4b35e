package kind

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/release"
)

// fakeDocker answers as far as docker run, saves that command's arguments and refuses it.
const fakeDocker = `#!/bin/sh
case "$1 $2" in
"network inspect") echo 172.30.0.0/16 ;;
"network ls") echo 0123456789ab ;;
"info --format") echo '{}' ;;
run\ *) printf '%s\n' "$@" >"$0.run"; echo refused; exit 1 ;;
esac
`

// The arguments come from the real kind, so a release of it that runs nodes in a new way shows up here.
func TestNodesAreHardenedBeforeTheyBoot(t *testing.T) {
	docker := filepath.Join(t.TempDir(), "docker")
	if err := os.WriteFile(docker, []byte(fakeDocker), 0o755); err != nil {
		t.Fatal(err)
	}
	cluster := New(&setup.Host{Cache: &cache.Cache{Dir: t.TempDir()}, Engine: &engine.Engine{Client: docker, Env: []string{"HTTPS_PROXY=http://me:secret@proxy"}}},
		Spec{Name: "sample", Image: "image", Shape: clusters.Shape{Kubernetes: release.Version{Major: 1, Minor: 34}, ControlPlanes: 1}})
	err := cluster.create(t.Context(), clusters.Hooks{}, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "refused") {
		t.Fatalf("got %v, want docker's refusal", err)
	}
	saved, err := os.ReadFile(docker + ".run")
	if err != nil {
		t.Fatal(err)
	}
	args := strings.Split(strings.TrimSpace(string(saved)), "\n")
	for _, want := range []string{"--restart=no", "--env=https_proxy=", "--memory=4g", "--pids-limit=8192", "--cgroupns=private", "--label=relapse.cluster=sample", "--env=RELAPSE_GATEWAY=172.30.0.1", "--ip=172.30.0.11"} {
		if !slices.Contains(args, want) {
			t.Errorf("%s is missing from %q", want, args)
		}
	}
	for _, banned := range []string{"--privileged", "--publish", "on-failure", "/lib/modules", "secret", "SYS_MODULE", "SYS_TIME", "SYS_BOOT", "SYS_RAWIO"} {
		if strings.Contains(string(saved), banned) {
			t.Errorf("%s is in %q", banned, args)
		}
	}
	if network := args[slices.Index(args, "--net")+1]; network != "sample" || args[len(args)-1] != "image" {
		t.Errorf("got %q, want the cluster's own network and the image last", args)
	}
}
