package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relapse/relapse/framework"
)

// bareHost leaves relapse no program to run, and returns the directory for artifacts.
func bareHost(t *testing.T) string {
	artifacts, mirror := t.TempDir(), httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(mirror.Close)
	for name, value := range map[string]string{
		"PATH": t.TempDir(), "RELAPSE_CACHE": t.TempDir(), "ARTIFACTS": artifacts, "RELAPSE_NODE_REPOSITORY": "",
		"RELAPSE_REGISTRY_MIRROR": mirror.Listener.Addr().String(), "RELAPSE_DOWNLOAD_MIRROR": mirror.URL,
		"DOCKER_HOST": "", "SKIP_RESOURCE_CLEANUP": "", "KUBERNETES_VERSION_UPGRADE_FROM": "", "KUBERNETES_VERSION_UPGRADE_TO": "",
	} {
		t.Setenv(name, value)
	}
	return artifacts
}

func relapse(ctx context.Context, args ...string) (int, string) {
	var out strings.Builder
	code := execute(ctx, args, &out, &out)
	return code, out.String()
}

func TestExitCodes(t *testing.T) {
	bareHost(t)
	for _, test := range []struct {
		args string
		code int
		want string
	}{
		{"list", 0, "manifest-backup@as-reported"},
		{"list", 0, "FIDELITY    MINUTES  PROVIDER"},
		{"list --json", 0, `"name": "as-reported"`},
		{"explain manifest-backup@as-reported", 0, "upgrade to v1.24.3"},
		{"validate ../../scenarios/manifest-backup", 0, "valid"},
		{"clean", 0, "nothing to remove"},
		{"validate main.go ../../scenarios/manifest-backup", 2, "main.go:"},
		{"prepare nope", 2, "manifest-backup"},
		{"prepare manifest-backup", 3, "manifest-backup@recent: "},
		{"rehearse", 2, "a file, or --from and --to"},
		{"rehearse --from 1.33 --to v1.34.3", 2, "1.33"},
		{"rehearse --from v1.33.4 --to v1.34.3 --manifests nope", 2, "no such file"},
		{"rehearse --from v1.32.3 --to v1.34.3", 3, "rehearsal: environment after"},
		{"rehearse ../../examples/removed-flag --workers 1", 2, "cannot be combined with a rehearsal file"},
		{"rehearse manifest-backup", 2, "is a scenario"},
		{"run ../../examples/removed-flag", 3, "Replaced, as it cannot apply here"},
		{"minimize ../../examples/removed-flag", 2, "is a rehearsal"},
		{"capture --root . --output .", 2, "new or empty"},
		{"run manifest-backup --arm remedy", 2, "want one of control, fault, recovery"},
		{"run manifest-backup --arm recovery", 3, "control   skipped"},
		{"run nope", 2, "manifest-backup"},
		{"run", 2, "manifest-backup"},
		{"run manifest-backup@nope", 2, "as-reported"},
		{"run manifest-backup --repeat 0", 2, "want 1 to 1000"},
		{"run manifest-backup --binary kubeadm=main.go", 2, "no Linux program"},
		{"run manifest-backup@all --hold", 2, "one case"},
		{"run manifest-backup --bisect", 125, "cannot tell: the fault arm ended as environment"},
		{"run manifest-backup --bisect --binary kubeadm=nothing", 128, "no such file"},
		{"run manifest-backup --nope --bisect", 128, "unknown flag"},
		{"compare manifest-backup", 2, "no candidate"},
		{"compare manifest-backup --candidate upgradeTo=v1.34.0 --repeat 2", 2, "want 3 to 100"},
		{"compare manifest-backup --candidate upgradeTo=v1.34.0", 3, "cannot tell: the baseline ended as environment"},
		{"bisect etcd-nospace v1.33.4", 2, "at least two"},
		{"bisect etcd-nospace v1.33.4,1.33.4", 2, "each release once"},
		{"bisect etcd-nospace v1.33.10 v1.33.2", 2, "the oldest first"},
		{"bisect manifest-backup v1.31.4 v1.33.4", 2, "kubernetes=v1.31.4: the upgrade from v1.31.4 to v1.34.3 skips"},
		{"bisect etcd-nospace v1.33.4 v1.34.3", 3, "fewer than two releases could be tested"},
		{"minimize etcd-nospace --output main.go", 2, "file exists"},
		{"minimize etcd-nospace", 3, "cannot tell"},
		{"shell", 2, "relapse run --hold"},
		{"shell cp-0 ls", 2, "put -- before"},
		{"kubectl --node cp-0 -n kube-system get pods", 2, "none is kept"},
		{"etcdctl --help", 0, "member list"},
		{"logs etcd", 2, "none is kept"},
		{"run manifest-backup --parallel 0", 2, "want 1 or more"},
		{"run manifest-backup --shard 3/2", 2, "want I/N"},
		{"nightly manifest-backup --shard 1/2", 2, "2 shards are too many for 1 jobs"},
		{"nightly ,", 2, "no scenario selected"},
		{"nightly --optional nope", 2, "not among the selected"},
		{"nightly --matrix 1.32", 2, "the matrix entry"},
		{"nightly sandbox-changed --matrix v1.33.4", 2, "applies to none"},
		{"nightly --matrix own,1.32.3:1.33.4 --list", 0, "manifest-backup@recent v1.32.3 → v1.33.4"},
		{"nightly --matrix v1.32.3:v1.33.4 --list", 0, "kubelet-checkpoint-damaged is not run at v1.32.3:v1.33.4, as it is about v1.33, v1.34"},
		{"clean --cache", 0, "nothing to remove"},
		{"version", 0, "format version 1"},
		{"__complete run manifest-backup@s", 0, "manifest-backup@silent-rollback"},
		{"completion bash", 0, "complete -o default"},
		{"nope", 2, "unknown command"},
		{"doctor", 3, "go is not on PATH: install it"},
		{"doctor nope", 2, "nope"},
		{"explain", 2, "usage: relapse explain NAME[@CASE]|FILE"},
		{"list --nope", 2, "for more, run: relapse list --help"},
		{"run manifest-backup --kubernetes-dir nowhere", 2, "the Kubernetes in nowhere"},
		{"run manifest-backup --kubernetes-dir .", 2, "no checkout, and has no kubeadm"},
	} {
		if code, out := relapse(t.Context(), strings.Fields(test.args)...); code != test.code || !strings.Contains(out, test.want) {
			t.Errorf("relapse %s: got %d, want %d and %q in:\n%s", test.args, code, test.code, test.want, out)
		}
	}
}

func TestBadVariablesAreNamed(t *testing.T) {
	for _, name := range []string{"SKIP_RESOURCE_CLEANUP", "KUBERNETES_VERSION_UPGRADE_FROM", "RELAPSE_CACHE_LIMIT", "RELAPSE_SLOWDOWN"} {
		t.Run(name, func(t *testing.T) {
			bareHost(t)
			t.Setenv(name, "maybe")
			if code, out := relapse(t.Context(), "run", "manifest-backup"); code != 2 || !strings.Contains(out, name) {
				t.Errorf("got %d:\n%s", code, out)
			}
		})
	}
}

func savedResult(t *testing.T, artifacts string) (result framework.Result) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(artifacts, "*", "manifest-backup", "result.json"))
	if len(paths) != 1 {
		t.Fatalf("got the results %q", paths)
	}
	data, err := os.ReadFile(paths[0])
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAMissingToolIsEnvironment(t *testing.T) {
	artifacts := bareHost(t)
	code, out := relapse(t.Context(), "run", "manifest-backup")
	result := savedResult(t, artifacts)
	if code != 3 || result.AsExpected || result.Arms[1].Verdict != "environment" || result.Arms[2].Verdict != "skipped" {
		t.Errorf("got %d and %+v:\n%s", code, result.Arms, out)
	}
	if _, err := os.Stat(filepath.Join(artifacts, "junit_relapse.xml")); err != nil {
		t.Error(err)
	}
}

func TestAnInterruptedRunIsIncomplete(t *testing.T) {
	artifacts := bareHost(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	code, _ := relapse(ctx, "run", "manifest-backup")
	if result := savedResult(t, artifacts); code != 3 || result.Complete || result.AsExpected || result.Arms[0].Reason != "the run was interrupted" {
		t.Errorf("got %d and %+v", code, result)
	}
}

func TestEachRepeatHasADirectoryAndASeedOfItsOwn(t *testing.T) {
	artifacts := bareHost(t)
	code, out := relapse(t.Context(), "run", "manifest-backup", "--repeat", "2", "--seed", "7")
	results, err := framework.Judge(artifacts)
	if err != nil || code != 3 || len(results) != 2 || results[0].Seed != 7 || results[1].Seed != 8 || !strings.Contains(out, "in 0 of 0 runs") || !strings.Contains(out, "not counted: 2") {
		t.Errorf("got %d, %v and %+v:\n%s", code, err, results, out)
	}
}
