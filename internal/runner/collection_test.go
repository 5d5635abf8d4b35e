package runner

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
)

// apiDown is a fake cluster of one node, on which kubectl and the agent do not work.
type apiDown struct {
	clusters.Node
	power clusters.Power
}

const leak = "token abcdef.0123456789abcdef\n"

func (apiDown) Balancer() clusters.Machine { return nil }
func (apiDown) Role() clusters.Role        { return clusters.ControlPlane }
func (apiDown) Power() clusters.Power      { return clusters.Running }
func (n apiDown) Nodes() []clusters.Node   { return []clusters.Node{n} }
func (apiDown) Name() string               { return "cp-0" }

func (apiDown) Agent() *agent.Client {
	return &agent.Client{Start: func() (io.ReadWriteCloser, error) { return nil, errors.New("no agent") }}
}

func (n apiDown) Status(context.Context) (clusters.Power, time.Time, error) {
	return n.power, time.Time{}, nil
}

func (apiDown) Console(_ context.Context, out io.Writer) error {
	_, err := io.WriteString(out, leak)
	return err
}

func (n apiDown) Inspect(ctx context.Context, out io.Writer) error { return n.Console(ctx, out) }

func (n apiDown) Salvage(ctx context.Context, cmd clusters.Command) error {
	return n.Console(ctx, cmd.Stdout)
}

func (n apiDown) Exec(ctx context.Context, cmd clusters.Command) error {
	switch {
	case n.power != clusters.Running || slices.Contains(cmd.Args, "kubectl"):
		return errors.New("connection refused")
	case cmd.Args[0] == "sh":
		return n.CopyOut(ctx, "", cmd.Stdout)
	}
	return n.Console(ctx, cmd.Stdout)
}

func (n apiDown) CopyOut(ctx context.Context, _ string, out io.Writer) error {
	archive := tar.NewWriter(out)
	for _, name := range []string{"./etcd/0.log", "../outside", "./etcd.yaml.gz"} {
		if err := errors.Join(archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(leak))}), n.Console(ctx, archive)); err != nil {
			return err
		}
	}
	return archive.Close()
}

func TestCollectWithTheAPIDownOrTheNodeDead(t *testing.T) {
	for power, want := range map[clusters.Power][]string{
		clusters.Running: {"nodes/cp-0/pods"},
		clusters.Stopped: {"nodes/cp-0/containers.log", "nodes/cp-0/images.log", "nodes/cp-0/kubernetes-version.txt"},
	} {
		dir := t.TempDir()
		if err := artifacts.Dir(dir).Write("nodes/cp-0/manifests/gone.yaml", nil); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, missed := range CollectCluster(t.Context(), (artifacts.Evidence{Dir: artifacts.Dir(dir)}), apiDown{power: power}, nil) {
			got = append(got, missed[:strings.Index(missed, ": ")])
		}
		want = append(want, "resources/configmaps.yaml", "resources/events.yaml", "resources/nodes.yaml", "resources/others.yaml", "resources/pods.yaml")
		if !slices.Equal(got, want) {
			t.Errorf("%s: missed %q, want %q", power, got, want)
		}
		for _, name := range []string{"kubelet.log", "journal.log", "pods/etcd/0.log", "manifests/etcd/0.log"} {
			if data, err := os.ReadFile(filepath.Join(dir, "nodes/cp-0", name)); string(data) != "token [redacted]\n" {
				t.Errorf("%s: %s: got %q, %v", power, name, data, err)
			}
		}
		if _, err := os.Stat(filepath.Join(dir, "nodes/cp-0/manifests/etcd.yaml.gz.omitted")); err != nil {
			t.Error(err)
		}
		for _, name := range []string{"outside", "manifests/gone.yaml", "manifests/etcd.yaml"} {
			if _, err := os.Stat(filepath.Join(dir, "nodes/cp-0", name)); err == nil {
				t.Errorf("%s: %s is there", power, name)
			}
		}
	}
}

func TestAFileIsCollectedAgainIfTheAgentDiesHalfway(t *testing.T) {
	dir, tries := t.TempDir(), 0
	c := newCollection(artifacts.Evidence{Dir: artifacts.Dir(dir)})
	c.save("journal.log", func(_ context.Context, out io.Writer) error {
		_, err := io.WriteString(out, "first\n")
		if tries++; tries == 1 {
			return fmt.Errorf("journalctl: %w", agent.ErrUnreachable)
		}
		_, rest := io.WriteString(out, "second\n")
		return errors.Join(err, rest)
	})
	missed := c.run(t.Context())
	if got, err := os.ReadFile(filepath.Join(dir, "journal.log")); missed != nil || string(got) != "first\nsecond\n" {
		t.Errorf("got %q, %v, and missed %q", got, err, missed)
	}
}
