package bundle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

// recipe is a plan as commands that need nothing of relapse.
type recipe struct {
	plan scenario.Plan
	masks
	// roles has, for each step's number, the nodes that had its roles in the run.
	roles map[int]map[string]string
}

// instruction is one step. It has no blocks if the shell has no short way to take it.
type instruction struct {
	// number is the plan's, or 0 for what comes before its steps.
	number int
	title  string
	blocks []block
}

// block is shell for one place: a node, or the words for some other.
type block struct{ place, text string }

const (
	firstNode  = "cp-0"
	eachNode   = "each node"
	host       = "the host of the nodes' containers"
	management = "the management cluster"
)

// on formats a block. Each argument becomes one word, whatever it holds.
func on(place, format string, words ...string) []block {
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = shell.Word(word)
	}
	return []block{{place, fmt.Sprintf(format, args...)}}
}

// nameOf is the variable for the name that Kubernetes has for a node, as in $CP_1. Nodes' names need no quoting.
func nameOf(node string) string {
	return `"${` + shell.Variable(node) + `:?}"`
}

// timers come first. The others that a plan can change are set as a cluster is made.
func (r recipe) timers() (steps []instruction) {
	var edits string
	for _, name := range []string{"fileCheckFrequency", "syncFrequency"} {
		if value, set := r.plan.Timeouts.Declared()[name]; set {
			edits += fmt.Sprintf("sed -i 's/^%s:.*/%[1]s: %s/' /var/lib/kubelet/config.yaml\n", name, value)
		}
	}
	if edits == "" {
		return nil
	}
	return []instruction{{0, "Set the kubelet's timers", []block{{eachNode, edits + "systemctl restart kubelet"}, {firstNode, "settle 10"}}}}
}

// provoke leads to the failure. The steps that run beside the trigger come before it, to be made ready.
func (r recipe) provoke() []instruction {
	before, during := r.plan.SplitFault()
	return slices.Concat(r.timers(), r.steps(r.plan.Arrange, ""), r.steps(before, "The fault: "),
		r.steps(during, "The fault, in a second shell while the trigger runs: "), r.steps(r.plan.Trigger, "The trigger: "))
}

func (r recipe) remedy() []instruction { return r.steps(r.plan.Remedy, "") }

func (r recipe) steps(steps []scenario.Step, label string) (all []instruction) {
	for _, step := range steps {
		title := step.Does()
		if heal, is := step.Action.(scenario.Heal); is {
			title = fmt.Sprintf("undo step %d", r.named(heal.Step).Number)
		}
		if step.When != nil {
			title = fmt.Sprintf("when %s, %s", step.When, title)
		}
		for _, role := range slices.Sorted(maps.Keys(r.roles[step.Number])) {
			title += fmt.Sprintf("; the %s was %s", role, r.roles[step.Number][role])
		}
		blocks := r.commands(step).do
		// A command that still has a mask would run with it for the secret.
		if slices.ContainsFunc(blocks, func(b block) bool { return strings.Contains(b.text, unsayable) || r.pattern().MatchString(b.text) }) {
			blocks = nil
		}
		// Each step that can be repeated is taken in one place.
		if last := len(blocks) - 1; step.Repeats > 0 && last >= 0 {
			blocks[0].text = fmt.Sprintf("for _ in {1..%d}; do\n%s", step.Repeats+1, blocks[0].text)
			blocks[last].text += "\ndone"
		}
		all = append(all, instruction{step.Number, label + title, blocks})
	}
	return all
}

// commands is how to take a step, and how to heal it.
type commands struct{ do, undo []block }

func (r recipe) commands(step scenario.Step) commands {
	action, err := scenario.Bind(step.Action, func(role string) (string, error) {
		if node := r.roles[step.Number][role]; slices.Contains(r.plan.Cluster.NodeNames(), node) {
			return node, nil
		}
		return "", fmt.Errorf("no node is known to have been the %s", role)
	})
	if err != nil {
		return commands{}
	}
	if heal, is := action.(scenario.Heal); is {
		return commands{do: r.commands(r.named(heal.Step)).undo}
	}
	if found := r.faultCommands(step, action); found.do != nil {
		return found
	}
	return commands{do: r.operationCommands(action)}
}

func (r recipe) named(id string) scenario.Step {
	return r.plan.Steps()[slices.IndexFunc(r.plan.Steps(), func(s scenario.Step) bool { return s.ID == id })]
}

// saved is where a step keeps what it displaces, or "" if no later step heals it.
func (r recipe) saved(step scenario.Step) string {
	if step.ID == "" || !slices.ContainsFunc(r.plan.Steps(), func(s scenario.Step) bool { return s.Action == scenario.Action(scenario.Heal{Step: step.ID}) }) {
		return ""
	}
	return fmt.Sprintf("~/saved-%d", step.Number)
}

func newRecipe(plan scenario.Plan, records ...evidence.Record) recipe {
	r := recipe{plan: plan, roles: map[int]map[string]string{}}
	for _, record := range records {
		for _, step := range record.Steps {
			r.roles[step.Number] = step.Roles
		}
	}
	return r
}

var definitions = []struct{ use, text string }{
	{"settle ", `# Waits until the API has been ready, and each static pod has run as its mirror pod says, for $1 seconds on end,
# and then until the controllers lead again.
settle() {
  local last='' now since=$SECONDS
  while ((SECONDS - since < $1)); do
    now=$(kubectl get --raw=/readyz --request-timeout=3s 2>/dev/null &&
      uids=$(kubectl -n kube-system get pods -l tier=control-plane --field-selector="spec.nodeName=$(hostname)" \
        -o jsonpath='{..annotations.kubernetes\.io/config\.hash}') &&
      for uid in $uids; do crictl ps -q --label "io.kubernetes.pod.uid=$uid" | grep . || exit; done) || now=$SECONDS
    [ "$now" = "$last" ] || last=$now since=$SECONDS
    sleep 1
  done
  for lease in kube-controller-manager kube-scheduler; do
    renewed() { kubectl -n kube-system get lease $lease --ignore-not-found -o jsonpath='{.spec.renewTime}'; }
    last=$(renewed)
    while [ -n "$last" ] && [ "$(renewed)" = "$last" ]; do sleep 1; done
  done
}`},
	{"etcdctl ", `etcdctl() {
  local pki=/etc/kubernetes/pki/etcd
  crictl exec "$(crictl ps -q --name '^etcd$')" etcdctl --cacert $pki/ca.crt --cert $pki/peer.crt --key $pki/peer.key "$@"
}
member() { etcdctl member list | awk -F ', ' -v name="$1" '$3 == name { print $1 }'; }`},
	{"json_text ", `json_text() { printf %s "$1" | perl -0777pe 's/["\\\x00-\x1f]/sprintf "\\u%04x", ord $&/ge'; }`},
	{"pid_of ", `pid_of() { crictl inspect -o go-template --template '{{.info.pid}}' "$(crictl ps -q --name "^$1$")"; }`},
}

// preamble is what a node's shell needs before these steps.
func preamble(steps []instruction) string {
	text := "export KUBECONFIG=/etc/kubernetes/admin.conf"
	for _, definition := range definitions {
		if mentions(steps, definition.use) {
			text += "\n" + definition.text
		}
	}
	return text
}

func mentions(steps []instruction, text string) bool {
	return slices.ContainsFunc(steps, func(step instruction) bool {
		return slices.ContainsFunc(step.blocks, func(b block) bool { return strings.Contains(b.text, text) })
	})
}

// script is the steps to the failure as one file. There is none unless they follow each other on a cluster's only node.
func (r recipe) script() (text string, ok bool) {
	steps := r.provoke()
	if _, during := r.plan.SplitFault(); len(during) > 0 || len(r.plan.Cluster.NodeNames()) > 1 || r.plan.Cluster.Managed() {
		return "", false
	}
	text = "#!/bin/bash\n# Run this as root, on the only node of a cluster that you can spare.\nset -euo pipefail\n"
	// It asks before the first step, and not halfway through.
	for _, name := range secrets(steps) {
		text += fmt.Sprintf(": \"${%s:?a secret of step %s was masked: set this variable to a value of your own}\"\n", name, strings.Split(name, "_")[1])
	}
	for _, secret := range r.plan.Secrets {
		text += fmt.Sprintf("export %[1]s=\"${%[1]s:?the scenario takes this secret from outside: set it to a value of your own}\"\n", secret.Name)
	}
	text += "export CP_0=$(hostname)\n" + preamble(steps) + "\n"
	for _, step := range steps {
		if len(step.blocks) == 0 || step.blocks[0].place == host {
			return "", false
		}
		text += "\n# " + markdown.OneLine(step.title) + "\n"
		for _, b := range step.blocks {
			text += b.text + "\n"
		}
	}
	return text, true
}
