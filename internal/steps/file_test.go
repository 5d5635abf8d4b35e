package steps

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/command"
)

// localShell is a fake node that runs its programs here, with a directory of its own for what faults save.
type localShell struct {
	clusters.Node
	name, saved string
}

func (s localShell) Name() string { return s.name }

// onThisMachine has a localShell for the node of a step that names cp-0, or none.
func onThisMachine(t *testing.T) env {
	return env{Executor: &Executor{Cluster: &access.Cluster{Cluster: fakeCluster{localShell{saved: t.TempDir()}, localShell{name: "cp-0", saved: t.TempDir()}}}}}
}

func (s localShell) Exec(ctx context.Context, c clusters.Command) error {
	args := slices.Clone(c.Args)
	if i := slices.Index(args, savedDir); i >= 0 {
		args[i] = s.saved
	}
	cmd := command.New(ctx, args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	return command.Run(cmd)
}

func TestFileFaultsAndTheirProbes(t *testing.T) {
	const original, gone = "one\ntwo\n", "(gone)"
	e, dir := onThisMachine(t), t.TempDir()
	path, other := filepath.Join(dir, "a $(b); 'c'"), filepath.Join(dir, "-other")
	if err := os.WriteFile(path, []byte(original), 0o600); err != nil {
		t.Fatal(err)
	}
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			return gone
		}
		return string(data)
	}
	for name, c := range map[string]struct {
		fault      Fault
		path, want string
	}{
		"copy":     {CopyFile{From: path, To: other}.fault(e), other, original},
		"empty":    {CopyFile{From: os.DevNull, To: path}.fault(e), path, ""},
		"remove":   {RemoveFile{Path: path}.fault(e), path, gone},
		"edit":     {EditFile{Path: path, Replace: regexp.MustCompile(`(?m)^(two)$`), With: "$1"}.fault(e), path, "one\n$1\n"},
		"invert":   {DamageFile{Path: path, Offset: 6, Length: 100}.fault(e), path, "one\ntw\x90\xf5"},
		"truncate": {DamageFile{Path: path, Offset: 2, Truncate: true}.fault(e), path, "on"},
	} {
		probes := func(when string, injected bool) {
			_, there := c.fault.Confirm(t.Context())
			_, healed := c.fault.ConfirmHealed(t.Context())
			if (there == nil) != injected || (healed == nil) == injected {
				t.Errorf("%s, %s: Confirm gave %v and ConfirmHealed %v", name, when, there, healed)
			}
		}
		before := read(c.path)
		if err := c.fault.Inject(t.Context(), nil); err != nil || read(c.path) != c.want {
			t.Errorf("%s: got %q, %v, want %q", name, read(c.path), err, c.want)
		}
		probes("injected", true)
		if err := c.fault.Heal(t.Context(), nil); err != nil || read(c.path) != before {
			t.Errorf("%s: healed to %q, %v", name, read(c.path), err)
		}
		probes("healed", false)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v, want the file's own mode", info, err)
	}

	for name, fault := range map[string]Fault{
		"copy":     CopyFile{From: other, To: path}.fault(e),
		"remove":   RemoveFile{Path: other}.fault(e),
		"edit":     EditFile{Path: path, Replace: regexp.MustCompile(`three`)}.fault(e),
		"truncate": DamageFile{Path: path, Offset: 8, Truncate: true}.fault(e),
	} {
		if fault.Inject(t.Context(), nil) == nil {
			t.Errorf("%s: a fault that changes nothing was injected", name)
		}
		if err := fault.Heal(t.Context(), nil); err != nil || read(path) != original {
			t.Errorf("%s: healed to %q, %v", name, read(path), err)
		}
	}
}

func TestWithFlagsReplacesOnlyThatFlag(t *testing.T) {
	edited, err := withFlags("spec: {containers: [{command: [etcd, --name=a, --name-two=b, --name=c]}]}", flag{"name", "$(HOME): x"})
	var pod corev1.Pod
	if err != nil || yaml.Unmarshal([]byte(edited), &pod) != nil {
		t.Fatalf("got %q, %v", edited, err)
	}
	if got, want := pod.Spec.Containers[0].Command, []string{"etcd", "--name-two=b", "--name=$$(HOME): x"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheLastValueOfAFlagCounts(t *testing.T) {
	f := flag{"v", "2"}
	for args, want := range map[string]bool{"p --v=2": true, "p --v=1 --v=2": true, "p --v=2 --v=1": false, "p --vmodule=2": false} {
		if _, err := f.check("p", strings.Fields(args), []string{f.String()}); (err == nil) != want {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

func TestWithHostKeepsOtherNames(t *testing.T) {
	got := withHost("127.0.0.1\tlocalhost\n# a note\n::1 LocalHost ip6-loopback # more\n", "localhost", []netip.Addr{netip.IPv6Loopback()})
	if want := "::1 ip6-loopback\n::1 localhost\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
