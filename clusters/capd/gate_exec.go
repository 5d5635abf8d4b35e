package capd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/wait"
)

// runsKubeadm finds the commands whose output is copied to the node's journal, as CAPD keeps it only if they fail.
var runsKubeadm = regexp.MustCompile(`\bkubeadm (init|join) `)

func (g *gate) exec(c *container, w http.ResponseWriter, r *http.Request) error {
	// Privileged is what this leaves out.
	var asked struct {
		AttachStdin, AttachStdout, AttachStderr bool
		Cmd, Env                                []string
	}
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		return err
	}
	if runsKubeadm.MatchString(strings.Join(asked.Cmd, " ")) {
		asked.Cmd = append([]string{"bash", "-o", "pipefail", "-c", `"$@" 2>&1 | tee >(systemd-cat --identifier=kubeadm)`, "bash"}, asked.Cmd...)
	}
	select {
	case <-c.started:
	case <-r.Context().Done():
		return r.Context().Err()
	}
	body, err := json.Marshal(asked)
	if err := errors.Join(c.err, err); err != nil {
		return err
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	g.proxy.ServeHTTP(w, r)
	return nil
}

// execPatience is how long CAPD pauses when it finds a command still running.
const execPatience = 500 * time.Millisecond

// inspectExec gives a command that long to end. CAPD asks as soon as it has sent a command's input, and would
// otherwise pause after each file that it writes.
func (g *gate) inspectExec(w http.ResponseWriter, r *http.Request) {
	// Whatever is wrong, the engine tells CAPD next.
	_ = wait.For(r.Context(), "the command to end", 20*time.Millisecond, execPatience, func(ctx context.Context) error {
		running, err := g.stillRuns(ctx, r.URL.EscapedPath())
		if running {
			return errors.New("it runs")
		}
		return wait.GiveUp(err)
	})
	g.proxy.ServeHTTP(w, r)
}

func (g *gate) stillRuns(ctx context.Context, exec string) (bool, error) {
	ask, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://docker"+exec, nil)
	if err != nil {
		return false, err
	}
	response, err := g.proxy.Transport.RoundTrip(ask)
	if err != nil {
		return false, err
	}
	var state struct{ Running bool }
	body, err := io.ReadAll(response.Body)
	err = errors.Join(err, response.Body.Close(), json.Unmarshal(body, &state))
	return state.Running, err
}
