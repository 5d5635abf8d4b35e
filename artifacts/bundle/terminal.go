package bundle

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
	"github.com/relapse/relapse/internal/steps"
)

// terminal is the one shell into which all steps are pasted.
type terminal struct {
	Plan scenario.Plan
	// onNode is true of a shell on the cluster's only node. Any other is on the host, and reaches the nodes through Docker.
	onNode bool
	// strict is true inside a subshell that stops at its first failure already.
	strict bool
	// NodeFunctions and Variables are what a shell on the host hands on to a node.
	NodeFunctions, Variables []string
}

func terminalFor(s steps.Shell) terminal {
	onHost := func(step scenario.Step) bool {
		return slices.ContainsFunc(s.Of(step).Do, func(b steps.Block) bool { return b.Place == steps.OnHost })
	}
	c := s.Plan.Cluster
	return terminal{Plan: s.Plan, onNode: !c.Managed() && len(c.NodeNames()) == 1 && !slices.ContainsFunc(s.Plan.Steps(), onHost)}
}

// strictly stops at the first failure, even in an interactive shell, so that no new kubelet meets an old control plane.
func strictly(text string) string { return "(\nset -euo pipefail\n" + text + "\n)" }

// madeHere fails where kind has not made the cluster, as when the reader has one of that name already.
const madeHere = "test -s " + kubeconfig

// guard keeps the steps from the reader's own host and clusters. It prints the advice, and then runs stop.
func (t terminal) guard(advice, stop string) string {
	test, problem := madeHere, "The cluster was not made in this directory."
	if t.onNode {
		test, problem = "test -e /kind/kubeadm.conf", "This is not a node of kind."
	}
	return fmt.Sprintf("%s || { echo %s >&2; %s; }", test, shell.Word(problem+" "+advice), stop)
}

// take gives the blocks of one step. It is empty if there are none.
func (t terminal) take(blocks []steps.Block) string {
	var commands []string
	several := false
	for _, b := range t.merge(blocks) {
		commands = append(append(commands, t.awaited(b)...), t.run(b))
		several = several || len(commands) > 1 || b.Place == steps.Anywhere && strings.Contains(b.Text, "\n")
	}
	// A lone script has a shell of its own already, and what a script captures would not outlive another.
	if !several || t.strict || blocks[0].Capture != "" || blocks[0].Script && len(commands) == 1 {
		return strings.Join(commands, "\n")
	}
	return strictly(strings.Join(commands, "\n"))
}

// merge joins the blocks that follow each other in one place, and then the nodes that follow each other with one text.
// A Place then holds the arguments of on, or is Anywhere for the terminal itself.
func (t terminal) merge(blocks []steps.Block) (merged []steps.Block) {
	var joined []steps.Block
	for _, b := range blocks {
		b.Place = t.target(b.Place)
		if last := len(joined) - 1; last >= 0 && joined[last].Place == b.Place && !joined[last].Script && !b.Script {
			joined[last].Text += "\n" + b.Text
		} else {
			joined = append(joined, b)
		}
	}
	for _, b := range joined {
		if last := len(merged) - 1; last >= 0 && merged[last].Text == b.Text && b.Place != steps.Anywhere && merged[last].Place != steps.Anywhere {
			merged[last].Place += " " + b.Place
		} else {
			merged = append(merged, b)
		}
	}
	return merged
}

func (t terminal) target(place string) string {
	switch several := t.Plan.Cluster.CanGrow(); {
	case t.onNode || place == steps.OnHost || place == steps.Anywhere:
		return steps.Anywhere
	case place == steps.AnyControlPlane && several:
		return "$(any_control_plane)"
	case place == steps.EachControlPlane && several:
		return "$(control_planes)"
	case place == steps.AnyControlPlane || place == steps.EachControlPlane:
		place = "cp-0"
	}
	return `"$` + shell.Variable(place) + `"`
}

// harmless is a script that can neither end the shell that it is pasted into nor change it.
var harmless = regexp.MustCompile(`^(?:kubeadm|kubectl|systemctl|crictl|mount|umount|cp|mv|rm) [\w =,./:*-]*$`)

func (t terminal) run(b steps.Block) string {
	text := b.Text
	if b.Place != steps.Anywhere {
		text = shell.Input("on "+b.Place, text)
	} else if b.Script && !harmless.MatchString(text) {
		text = strictly(text) + " </dev/null"
	}
	if b.Capture != "" {
		return fmt.Sprintf("%s=$(\n%s\n)\nexport %[1]s", b.Capture, text)
	}
	return text
}

// awaited waits for each Machine that a block names, and that Cluster API makes only during the steps.
func (t terminal) awaited(b steps.Block) (waits []string) {
	c := t.Plan.Cluster
	first := scenario.Cluster{ControlPlanes: c.ControlPlanes, Workers: c.Workers, Spares: c.Spares}.NodeNames()
	for _, node := range c.NodeNames() {
		name := shell.Variable(node)
		if slices.Contains(first, node) || !mentions(b.Place+" "+b.Text, name) {
			continue
		}
		if waits = append(waits, "await_machine "+name); mentions(b.Place, name) {
			waits = append(waits, `await_boot "$`+name+`"`)
		}
	}
	return waits
}

func mentions(text, word string) bool {
	return regexp.MustCompile(`\b` + word + `\b`).MatchString(text)
}

// hostFunctions need Docker or the management cluster, and are of no use on a node.
var hostFunctions = []string{"on", "control_planes", "any_control_plane", "name_machines", "await_machine", "await_boot", "wait_machines"}

// functions names those that some shell calls, or that these call in turn.
func (t terminal) functions(text string) (names []string) {
	files, _ := fs.ReadDir(templateFiles, "functions") // It is embedded.
	for known := -1; known < len(names); {
		known = len(names)
		for _, file := range files {
			name := strings.TrimSuffix(file.Name(), ".sh")
			// A comment may have the word "on".
			call := scenario.Either(name == "on", `(?m)^on ["$]`, `\b`+name+`\b`)
			if !slices.Contains(names, name) && regexp.MustCompile(call).MatchString(text) {
				names, text = append(names, name), text+"\n"+t.definition(name)
			}
		}
	}
	slices.Sort(names)
	return names
}

func (t terminal) definition(name string) string { return fill(templates, name+".sh", t) }

func (t terminal) definitions(text string) []string {
	return scenario.Each(t.functions(text), t.definition)
}

// preamble is what the terminal needs before some shell. variables are those that the reader or a step sets.
func (t terminal) preamble(text string, variables []string) string {
	c := cluster{Cluster: t.Plan.Cluster}
	exports := []string{"KUBECONFIG=$PWD/" + kubeconfig, shell.Variable(release.Management) + "=" + kindName + "-control-plane"}
	if t.onNode {
		exports = []string{"KUBECONFIG=/etc/kubernetes/admin.conf", "CP_0=$(hostname)"}
	} else if c.SelfHosted {
		exports = exports[:1]
	} else if !c.Managed() {
		exports = scenario.Each(c.NodeNames(), func(node string) string { return shell.Variable(node) + "=" + c.container(node) })
	}
	lines := []string{"export " + strings.Join(exports, " ")}
	if strings.Contains(text, "!") {
		lines = append(lines, "set +H # An interactive bash would expand the exclamation marks.")
	}
	t.NodeFunctions = slices.DeleteFunc(t.functions(text), func(name string) bool { return slices.Contains(hostFunctions, name) })
	t.Variables = slices.DeleteFunc(append(scenario.Each(c.NodeNames(), shell.Variable), variables...), func(name string) bool {
		// A script may hand any secret on to a program.
		return !mentions(text, name) && !slices.ContainsFunc(t.Plan.Secrets, func(s scenario.Secret) bool { return s.Name == name })
	})
	return strings.Join(append(lines, t.definitions(text)...), "\n")
}
