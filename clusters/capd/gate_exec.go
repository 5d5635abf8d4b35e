package capd

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/wait"
)

// execRequest is what counts of a command that CAPD asks for. Privileged is what it leaves out.
type execRequest struct {
	AttachStdin, AttachStdout, AttachStderr bool
	Cmd, Env                                []string
}

// runsKubeadm finds the commands whose output is copied to the node's journal, as CAPD keeps it only if they fail.
var runsKubeadm = regexp.MustCompile(`\bkubeadm (init|join) `)

// exec gives the engine only kubeadm and the wait after it, which have to outlast a fault that ends the agent, and the
// commands of a node that is down, which it refuses. The agent takes the rest. CAPD sets a Machine up with over thirty
// of them, which through the engine take as long as kubeadm does.
func (g *gate) exec(c *container, w http.ResponseWriter, r *http.Request) error {
	var asked execRequest
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		return err
	}
	select {
	case <-c.started:
	case <-r.Context().Done():
		return r.Context().Err()
	}
	switch {
	case c.err != nil:
		return c.err
	case len(asked.Cmd) == 0:
		return errors.New("the command is empty")
	case runsKubeadm.MatchString(strings.Join(asked.Cmd, " ")):
		asked.Cmd = append([]string{"bash", "-o", "pipefail", "-c", `"$@" 2>&1 | tee >(systemd-cat --identifier=kubeadm)`, "bash"}, asked.Cmd...)
	case g.cluster.PodsReady > 0 && slices.Contains(asked.Cmd, g.cluster.PostKubeadmCommand()):
	case c.node == nil || c.node.Power() == clusters.Running:
		id := g.commands.add(&agentCommand{execRequest: asked, on: c.machine.Agent(), ended: make(chan struct{})})
		answer(w, http.StatusCreated, map[string]string{"Id": id})
		return nil
	}
	body, err := json.Marshal(asked)
	if err != nil {
		return err
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	g.proxy.ServeHTTP(w, r)
	return nil
}

// agentCommand is one that the gate answers for in the engine's place.
type agentCommand struct {
	execRequest
	on       *agent.Client
	starting sync.Once
	// exitCode is set before ended is closed.
	ended    chan struct{}
	exitCode int
}

// agentCommands has each by its id, until CAPD has been told how it ended.
type agentCommands struct {
	mu   sync.Mutex
	made int
	byID map[string]*agentCommand
}

func (all *agentCommands) add(command *agentCommand) (id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.made++
	id = fmt.Sprintf("agent-%d", all.made)
	all.byID[id] = command
	return id
}

func (all *agentCommands) find(id string) *agentCommand {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

func (all *agentCommands) remove(id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byID, id)
}

// onCommand passes on a request about one of the engine's commands. Their ids cannot be guessed, and only the gate gives them out.
func (g *gate) onCommand(handle func(*agentCommand, http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		command := g.commands.find(r.PathValue("id"))
		if command == nil {
			g.proxy.ServeHTTP(w, r)
			return
		}
		handle(command, w, r)
	}
}

// cannotRun is the engine's exit code for a command that could not be started.
const cannotRun = 126

// startCommand takes the connection over, as the engine does. Its errors mean that CAPD has gone, and will ask again.
func (g *gate) startCommand(command *agentCommand, w http.ResponseWriter, r *http.Request) {
	command.starting.Do(func() {
		defer close(command.ended)
		command.exitCode = cannotRun
		_, _ = io.Copy(io.Discard, r.Body)
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		var stdin []byte
		_, err = io.WriteString(conn, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
		if err == nil && command.AttachStdin {
			stdin, err = io.ReadAll(buffered)
		}
		if err != nil {
			return
		}
		var stdout, stderr []byte
		stdout, stderr, command.exitCode = command.run(g.lasting(), stdin)
		_, _ = conn.Write(append(frame(stdcopy.Stdout, stdout), frame(stdcopy.Stderr, stderr)...))
	})
}

// run waits for an agent that a pause or a busy host has ended, since CAPD would take a failed check for a Machine that
// has not joined. All of its short commands can be repeated.
func (command *agentCommand) run(ctx context.Context, stdin []byte) (stdout, stderr []byte, exitCode int) {
	err := wait.For(ctx, "the agent", time.Second, time.Minute, func(ctx context.Context) (err error) {
		var out, errs bytes.Buffer
		exitCode, err = command.on.Execute(ctx, agent.Program{Args: command.Cmd, Env: command.Env, Stdin: stdin, Stdout: &out, Stderr: &errs})
		if stdout, stderr = out.Bytes(), errs.Bytes(); errors.Is(err, agent.ErrUnreachable) {
			return err
		}
		return wait.GiveUp(err)
	})
	if err != nil {
		return nil, []byte(err.Error()), cannotRun
	}
	return stdout, stderr, exitCode
}

// frame is a piece of output as the engine sends it.
func frame(stream stdcopy.StdType, output []byte) []byte {
	if len(output) == 0 {
		return nil
	}
	return append(binary.BigEndian.AppendUint32([]byte{byte(stream), 0, 0, 0}, uint32(len(output))), output...)
}

// capdsPause is how long CAPD waits when it finds a command still running.
const capdsPause = 500 * time.Millisecond

// inspectCommand gives a command that long to end. CAPD asks as soon as it has sent the input, and would otherwise
// pause after each file that it writes.
func (g *gate) inspectCommand(command *agentCommand, w http.ResponseWriter, r *http.Request) {
	type state struct {
		Running  bool
		ExitCode int
	}
	select {
	case <-command.ended:
		g.commands.remove(r.PathValue("id"))
		answer(w, http.StatusOK, state{ExitCode: command.exitCode})
	case <-time.After(capdsPause):
		answer(w, http.StatusOK, state{Running: true})
	}
}
