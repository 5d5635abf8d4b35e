package capd

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
)

// withNode has the node mine-a, whose agent is in this process.
func withNode(t *testing.T, power clusters.Power) *bench {
	b := newBench(t, 14)
	b.call(201, "POST", "/containers/create?name=mine-a", askedNode)
	made := b.cluster.container("made-id")
	close(made.started)
	made.node.NotePower(power)
	made.node.Agent().Start = func() (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		go func() { _ = agent.Serve(far) }()
		return near, nil
	}
	t.Cleanup(func() { _ = made.node.Agent().Close() })
	return b
}

func TestTheEngineGetsKubeadmAndTheCommandsOfANodeThatIsDownWithoutPrivileges(t *testing.T) {
	waiting := clusters.Spec{PodsReady: time.Second}
	for command, power := range map[string]clusters.Power{"kubeadm join --config a": clusters.Running, waiting.PostKubeadmCommand(): clusters.Running, "true": clusters.Paused} {
		b := withNode(t, power)
		b.cluster.PodsReady = waiting.PodsReady
		b.call(200, "POST", "/containers/mine-a/exec", `{"Privileged": true, "Cmd": ["sh", "-c", "`+command+`"]}`)
		if got := b.passed[0]; strings.Contains(got, "Privileged") || !strings.Contains(got, `"sh","-c","`+command+`"]`) {
			t.Errorf("the engine got %s", got)
		}
	}
}

// attach starts a command as Docker's client does.
func (b *bench) attach(id, stdin string) (stdout, stderr string) {
	b.Helper()
	check := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	server := httptest.NewServer(b.cluster.gate.routes())
	defer server.Close()
	conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", server.Listener.Addr().String())
	check(err)
	defer func() { _ = conn.Close() }()
	start := httptest.NewRequest("POST", "/v1.41/exec/"+id+"/start", strings.NewReader("{}"))
	start.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"tcp"}}
	check(start.Write(conn))
	answers := bufio.NewReader(conn)
	response, err := http.ReadResponse(answers, start)
	check(err)
	if check(response.Body.Close()); response.StatusCode != http.StatusSwitchingProtocols {
		b.Fatalf("got %s", response.Status)
	}
	if stdin != "" {
		_, err = io.WriteString(conn, stdin)
		check(err)
		check(conn.(*net.TCPConn).CloseWrite())
	}
	var out, errs strings.Builder
	_, err = stdcopy.StdCopy(&out, &errs, answers)
	check(err)
	return out.String(), errs.String()
}

func TestTheAgentRunsCAPDsOtherCommandsAsTheEngineWould(t *testing.T) {
	const running = `{"Running":true,"ExitCode":0}`
	for _, c := range []struct{ asked, stdin, stdout, stderr, end string }{
		{`{"AttachStdin": true, "Env": ["A=b"], "Cmd": ["sh", "-c", "cat; echo $A >&2; exit 3"]}`, "a file\n", "a file\n", "b\n", `{"Running":false,"ExitCode":3}`},
		{`{"Cmd": ["cat"]}`, "", "", "", `{"Running":false,"ExitCode":0}`},
		{`{"Cmd": ["/no/such"]}`, "", "", "fork/exec /no/such: no such file or directory", `{"Running":false,"ExitCode":126}`},
	} {
		b := withNode(t, clusters.Running)
		var made struct{ ID string }
		if err := json.Unmarshal([]byte(b.call(201, "POST", "/containers/mine-a/exec", c.asked)), &made); err != nil {
			t.Fatal(err)
		}
		inspect := func() string { return strings.TrimSpace(b.call(200, "GET", "/exec/"+made.ID+"/json", "")) }
		if got := inspect(); got != running {
			t.Errorf("%s: before its start, got %s", c.asked, got)
		}
		if stdout, stderr := b.attach(made.ID, c.stdin); stdout != c.stdout || stderr != c.stderr {
			t.Errorf("%s: it printed %q and %q", c.asked, stdout, stderr)
		}
		if got := inspect(); got != c.end || b.passed != nil {
			t.Errorf("%s: got %s, want %s, and the engine got %q", c.asked, got, c.end, b.passed)
		}
	}
}

func TestACommandWaitsForAnAgentThatHasToStartAgain(t *testing.T) {
	client := withNode(t, clusters.Running).cluster.container("made-id").node.Agent()
	start := client.Start
	client.Start = func() (io.ReadWriteCloser, error) {
		client.Start = start
		return nil, io.ErrClosedPipe
	}
	command := agentCommand{execRequest: execRequest{Cmd: []string{"echo", "joined"}}, on: client}
	if stdout, stderr, code := command.run(t.Context(), nil); code != 0 || string(stdout) != "joined\n" {
		t.Errorf("got %d, %q and %q", code, stdout, stderr)
	}
}
