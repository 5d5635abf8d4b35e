package artifacts

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/clusters"
)

// apiDown is a fake cluster of one node, on which everything works but kubectl.
type apiDown struct{ clusters.Node }

func (apiDown) Balancer() clusters.Machine { return nil }
func (apiDown) Role() clusters.Role        { return clusters.ControlPlane }
func (apiDown) Power() clusters.Power      { return clusters.Running }
func (n apiDown) Nodes() []clusters.Node   { return []clusters.Node{n} }
func (apiDown) Name() string               { return "cp-0" }
func (apiDown) Hostname() string           { return "host" }

func (apiDown) Console(_ context.Context, out io.Writer) error {
	_, err := io.WriteString(out, "booted")
	return err
}

func (n apiDown) Inspect(ctx context.Context, out io.Writer) error { return n.Console(ctx, out) }

func (apiDown) Exec(_ context.Context, cmd clusters.Command) error {
	const line = "token abcdef.0123456789abcdef\n"
	if slices.Contains(cmd.Args, "kubectl") {
		return errors.New("connection refused")
	}
	if cmd.Args[0] != "sh" {
		_, err := io.WriteString(cmd.Stdout, line)
		return err
	}
	archive := tar.NewWriter(cmd.Stdout)
	for _, name := range []string{"./etcd/0.log", "../outside"} {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(line))}); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, line); err != nil {
			return err
		}
	}
	return archive.Close()
}

func TestCollectWithTheAPIDown(t *testing.T) {
	dir := t.TempDir()
	missed := Dir(dir).Collect(t.Context(), apiDown{}, nil)
	if len(missed) != 3 || slices.ContainsFunc(missed, func(m string) bool { return !strings.HasPrefix(m, "resources/") }) {
		t.Errorf("missed %q, want the three API files", missed)
	}
	for _, name := range []string{"kubelet.log", "journal.log", "pods/etcd/0.log"} {
		if data, err := os.ReadFile(filepath.Join(dir, "nodes/cp-0", name)); string(data) != "token [redacted]\n" {
			t.Errorf("%s: got %q, %v", name, data, err)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "nodes/cp-0/outside")); err == nil {
		t.Error("an archive entry left its directory")
	}
}
