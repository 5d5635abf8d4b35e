package steps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

func init() {
	register(kind{Name: "command", Fields: "node run [confirm] [undo] [capture]", Deadline: 2 * time.Minute,
		Doc: "Runs [a script](scenarios.md#commands) on the node. With `confirm` it is a fault.",
	}, func(a fields) Command {
		undo := a.Optional("undo")
		action := Command{Node: a.AnyNode(), Run: a.Required("run").Script(), Confirm: a.Optional("confirm").Script(), Undo: undo.Script(), Capture: a.Optional("capture").Variable()}
		if undo.Given() && action.Confirm == "" && !a.Optional("confirm").Flawed() {
			undo.Failf("undo needs confirm, a command that succeeds for as long as the fault is there")
		}
		a.Step().Fault, a.Step().Repeatable = action.Confirm != "", action.Confirm == ""
		return action
	})
}

// Command runs bash on a node. With a Confirm it is a fault, which is there for as long as Confirm succeeds.
type Command struct {
	Node, Run, Confirm, Undo string
	// Capture names the variable in which later commands find what this one printed.
	Capture string
	// program is the file beside the scenario that Run begins with, once it has been read.
	program string
}

var beside = regexp.MustCompile(`^\./\w[\w./-]*`)

func (a Command) NamesFiles() bool { return beside.MatchString(a.Run) }

func (a Command) Read(inputs scenario.Inputs) (scenario.Action, error) {
	program, err := inputs.Program(beside.FindString(a.Run))
	a.program = string(program)
	return a, err
}

// start runs Run, in a directory that has its program if it has one.
func (a Command) start(ctx context.Context, cluster *access.Cluster, log io.Writer) error {
	const dir = "/var/lib/relapse/programs"
	node, script := cluster.Node(a.Node), a.Run
	if a.program != "" {
		install := []string{"install", "-D", "--", "/dev/stdin", path.Join(dir, beside.FindString(a.Run))}
		if err := node.Exec(ctx, clusters.Command{Args: install, Stdin: strings.NewReader(a.program)}); err != nil {
			return err
		}
		script = "cd " + dir + "\n" + script
	}
	return cluster.Bash(ctx, node, script, a.Capture, log)
}

func (a Command) String() string {
	text := fmt.Sprintf("run %s on %s", scenario.Quote(strings.TrimSpace(a.Run)), a.Node)
	return text + scenario.Either(a.Capture == "", "", ", and keep what it prints as $"+a.Capture)
}

func (a Command) run(ctx context.Context, e env) (string, error) {
	return "", a.start(ctx, e.Cluster, e.log)
}

func (a Command) fault(e env) Fault { return scripted{e.Cluster, a} }

const (
	maxSeen = 1000
	// From this code on, it is timeout or the shell that speaks: of a deadline, a missing program or a signal.
	firstShellCode = 124
)

// scripted is a fault that the scenario spells out itself.
type scripted struct {
	cluster *access.Cluster
	Command
}

func (s scripted) bash(ctx context.Context, script string, log io.Writer) error {
	return s.cluster.Bash(ctx, s.cluster.Node(s.Node), script, "", log)
}

// Inject first makes sure that the probe can fail, since one that cannot would confirm anything.
func (s scripted) Inject(ctx context.Context, log io.Writer) error {
	// Unset, its own variable would make any probe fail that reads it.
	if s.Capture != "" {
		s.cluster.Capture(s.Capture, "")
	}
	if _, err := s.ConfirmHealed(ctx); err != nil {
		return fmt.Errorf("before run: %w", err)
	}
	return s.start(ctx, s.cluster, log)
}

func (s scripted) Confirm(ctx context.Context) (string, error) {
	var out bytes.Buffer
	err := s.bash(ctx, "{\n"+s.Command.Confirm+"\n} 2>&1 | tail --lines=3 | tail --bytes="+strconv.Itoa(maxSeen+1), &out)
	// Cut short, a secret would no longer be recognised.
	if out.Len() > maxSeen {
		out.Reset()
	}
	return strings.TrimSuffix("confirm succeeds: "+strings.TrimSpace(out.String()), ": "), err
}

func (s scripted) Heal(ctx context.Context, log io.Writer) error {
	if s.Undo == "" {
		return nil
	}
	return s.bash(ctx, s.Undo, log)
}

func (s scripted) ConfirmHealed(ctx context.Context) (string, error) {
	_, err := s.Confirm(ctx)
	if exit, failed := errors.AsType[access.Exit](err); failed && exit.Code < firstShellCode {
		return fmt.Sprintf("confirm exits with %d", exit.Code), nil
	} else if err != nil {
		return "", err
	}
	return "", errors.New("confirm succeeds, and should do so only while the fault is there")
}

func (a Command) shell(q *quoter) Commands {
	if a.NamesFiles() {
		return Commands{}
	}
	do := q.bash(a.Node, a.Run, a.Capture)
	if a.Confirm != "" {
		do = append(do, q.on(a.Node, `insist bash -euo pipefail -c %s </dev/null`, strings.TrimSpace(a.Confirm))...)
	}
	return Commands{do, q.bash(a.Node, a.Undo, "")}
}

func (q *quoter) bash(node, script, capture string) []Block {
	if script = strings.TrimSpace(script); script == "" {
		return nil
	}
	// The text of a bug report cannot hold control characters either.
	if q.In(script) || !shell.Pastable(script) {
		script = q.on(node, `bash -euo pipefail -c %s`, script)[0].Text
	}
	return []Block{{Place: node, Text: script, Script: true, Capture: capture}}
}
