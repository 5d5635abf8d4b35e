package nodes

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/internal/agent"
)

// localNode has its agent in this process, and an engine that prints its name and its input.
func localNode(t *testing.T) *Node {
	docker := filepath.Join(t.TempDir(), "docker")
	NewWithT(t).Expect(os.WriteFile(docker, []byte("#!/bin/sh\nprintf 'engine '; cat"), 0o755)).To(Succeed())
	n := NewNode(NewMachine(&engine.Engine{Client: docker}, nil, 1, "cp-0", "node"), clusters.Running)
	n.agent.Start = func() (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		go func() { _ = agent.Serve(far) }()
		return near, nil
	}
	t.Cleanup(func() { _ = n.agent.Close() })
	return n
}

func TestTheEngineTakesWhatTheAgentCannot(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Node, *clusters.Command)
		want   string
	}{
		"quick":     {func(*Node, *clusters.Command) {}, "input"},
		"not quick": {func(_ *Node, c *clusters.Command) { c.Quick = false }, "engine input"},
		"paused":    {func(n *Node, _ *clusters.Command) { n.NotePower(clusters.Paused) }, "engine input"},
		"no agent": {func(n *Node, _ *clusters.Command) {
			n.agent.Start = func() (io.ReadWriteCloser, error) { return nil, io.ErrClosedPipe }
		}, "engine input"},
	} {
		n, c := localNode(t), clusters.Command{Args: []string{"cat"}, Stdin: strings.NewReader("input"), Quick: true}
		test.change(n, &c)
		if got, err := clusters.Collect(t.Context(), n, c); err != nil || string(got) != test.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAQuickCommandGivesAllOfALongOutputAndItsComplaint(t *testing.T) {
	g := NewWithT(t)
	out, err := clusters.Output(t.Context(), clusters.Quick(localNode(t)), "sh", "-c", "head -c 3000000 /dev/zero; echo no room >&2; exit 3")
	g.Expect(bytes.Count(out, []byte{0})).To(Equal(3000000))
	g.Expect(err).To(MatchError(HaveSuffix("exit status 3: no room")))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestOutputThatTheAgentHasCutShortIsAnErrorAndIsNotRepeated(t *testing.T) {
	g, n := NewWithT(t), localNode(t)
	var got bytes.Buffer
	err := n.Exec(t.Context(), clusters.Command{Args: []string{"yes"}, Quick: true, Stdout: writerFunc(func(data []byte) (int, error) {
		_ = n.agent.Close()
		return got.Write(data)
	})})
	g.Expect(err).To(MatchError(agent.ErrUnreachable))
	g.Expect(got.String()).NotTo(ContainSubstring("engine"))
}

func TestAQuickCommandThatIsCancelledLeavesNoChild(t *testing.T) {
	g := NewWithT(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fifo := filepath.Join(t.TempDir(), "fifo")
	g.Expect(syscall.Mkfifo(fifo, 0o600)).To(Succeed())
	n, ended := localNode(t), make(chan error, 1)
	go func() {
		ended <- n.Exec(ctx, clusters.Command{Args: []string{"sh", "-c", `tail -f /dev/null >"$0" & wait`, fifo}, Quick: true})
	}()
	// The child holds the fifo open for as long as it lives.
	held, err := os.Open(fifo)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = held.Close() }()
	cancel()
	g.Expect(<-ended).To(MatchError(context.Canceled))
	g.Expect(io.ReadAll(held)).To(BeEmpty())
}
