package agent

import (
	"io"
	"net"
	"path/filepath"
	"testing"
)

func TestAServedSocketEndsEachDirectionByItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dir", "socket")
	listener := must(local(t).Listen(t.Context(), path))
	asking := must(net.DialUnix("unix", nil, &net.UnixAddr{Name: path}))
	defer func() { _ = asking.Close() }()
	must(io.WriteString(asking, "question"))
	if err := asking.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	answering := must(listener.Accept())
	question := string(must(io.ReadAll(answering)))
	must(io.WriteString(answering, "answer"))
	_ = answering.Close()
	if answer := string(must(io.ReadAll(asking))); question != "question" || answer != "answer" {
		t.Errorf("got %q and %q", question, answer)
	}
	_ = listener.Close()
	if _, err := listener.Accept(); err == nil {
		t.Error("a closed listener accepted a connection")
	}
}
