package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/clusters"
)

// Verb is a way to disrupt something that runs.
type Verb string

// A node cannot be killed: Stop cuts its power.
const (
	Stop    Verb = "stop"
	Kill    Verb = "kill"
	Pause   Verb = "pause"
	Restart Verb = "restart"
)

// allowRepeat is for a restart that no step can heal, since each would be a fault of its own.
func (v Verb) allowRepeat(a fields) { a.Step().Repeatable = v == Restart && a.Step().ID == "" }

func signal(name string, pid int) []string { return []string{"kill", "-s", name, fmt.Sprint(pid)} }

// paused asks the kernel whether a signal has stopped a process.
func paused(ctx context.Context, node clusters.Node, pid int) (bool, error) {
	status, err := clusters.Output(ctx, node, "cat", fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "State:\tT"), err
}

func confirmPaused(ctx context.Context, node clusters.Node, name string, pid int) (string, error) {
	if stopped, err := paused(ctx, node, pid); err != nil || !stopped {
		return "", errors.Join(fmt.Errorf("%s is not paused", name), err)
	}
	return fmt.Sprintf("process %d of %s is stopped by a signal", pid, name), nil
}

func confirmResumed(ctx context.Context, node clusters.Node, name string, pid int) error {
	if stopped, err := paused(ctx, node, pid); err != nil || stopped {
		return errors.Join(fmt.Errorf("%s is still paused", name), err)
	}
	return nil
}

func commandLine(ctx context.Context, node clusters.Node, pid int) ([]string, error) {
	out, err := clusters.Output(ctx, node, "cat", fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), err
}

// flag is a command-line flag in the form --name=value.
type flag struct{ name, value string }

func (f flag) String() string { return "--" + f.name + "=" + f.value }

// literal is the flag as a pod has to spell it: the kubelet expands $(NAME), and takes $$ for $.
func (f flag) literal() flag { return flag{f.name, strings.ReplaceAll(f.value, "$", "$$")} }

// in returns the words that set the flag, whatever their value.
func (f flag) in(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !strings.HasPrefix(arg, "--"+f.name+"=") })
}

// set puts the flag last, in place of any earlier value.
func (f flag) set(args []string) []string {
	old := f.in(args)
	return append(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(old, arg) }), f.String())
}

// check compares the words by which a command line has the flag. Only the last counts.
func (f flag) check(what string, args, want []string) (string, error) {
	got := f.in(args)
	if !slices.Equal(got[max(len(got)-1, 0):], want[max(len(want)-1, 0):]) {
		return "", fmt.Errorf("%s was started with %q, want %q", what, got, want)
	}
	if len(got) == 0 {
		return fmt.Sprintf("%s was started without --%s", what, f.name), nil
	}
	return fmt.Sprintf("%s was started with %s", what, got[len(got)-1]), nil
}
