package bundle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

// recipe is a plan as commands that need nothing of relapse.
type recipe struct{ steps.Shell }

const eachNode = "each node"

// instruction is one step. It has no blocks if the shell has no short way to take it.
type instruction struct {
	// number is the plan's, or 0 for what comes before its steps.
	number int
	title  string
	blocks []steps.Block
}

// timers come first. The others that a plan can change are set as a cluster is made.
func (r recipe) timers() []instruction {
	var edits string
	for _, name := range []string{"fileCheckFrequency", "syncFrequency"} {
		if value, set := r.Plan.Timeouts.Declared()[name]; set {
			edits += fmt.Sprintf("sed -i 's/^%s:.*/%[1]s: %s/' /var/lib/kubelet/config.yaml\n", name, value)
		}
	}
	if edits == "" {
		return nil
	}
	return []instruction{{0, "Set the kubelet's timers", []steps.Block{{Place: eachNode, Text: edits + "systemctl restart kubelet"}, {Place: steps.FirstNode, Text: "settle 10"}}}}
}

// provoke leads to the failure. The steps that run beside the trigger come before it, to be made ready.
func (r recipe) provoke() []instruction {
	before, during := r.Plan.SplitFault()
	return slices.Concat(r.timers(), r.instructions(r.Plan.Arrange, ""), r.instructions(r.Plan.Before, "Verify: "), r.instructions(before, "The fault: "),
		r.instructions(during, "The fault, in a second shell while the trigger runs: "), r.instructions(r.Plan.Trigger, "The trigger: "),
		r.instructions(r.Plan.After, "Verify again: "))
}

func (r recipe) remedy() []instruction { return r.instructions(r.Plan.Remedy, "") }

func (r recipe) instructions(section []scenario.Step, label string) (all []instruction) {
	for _, step := range section {
		title := step.Does()
		if step.Heals != "" {
			title = fmt.Sprintf("undo step %d", r.Plan.StepWithID(step.Heals).Number)
		}
		if step.When != nil {
			title = fmt.Sprintf("when %s, %s", step.When, title)
		}
		for _, role := range slices.Sorted(maps.Keys(r.Roles[step.Number])) {
			title += fmt.Sprintf("; the %s was %s", role, r.Roles[step.Number][role])
		}
		blocks := r.Of(step).Do
		// Each step that can be repeated is taken in one place.
		if last := len(blocks) - 1; step.Repeats > 0 && last >= 0 {
			blocks[0].Text = fmt.Sprintf("for _ in {1..%d}; do\n%s", step.Repeats+1, blocks[0].Text)
			blocks[last].Text += "\ndone"
		}
		all = append(all, instruction{step.Number, label + title, blocks})
	}
	return all
}

func newRecipe(plan scenario.Plan, records ...evidence.Record) recipe {
	r := recipe{steps.Shell{Plan: plan, Roles: map[int]map[string]string{}}}
	for _, record := range records {
		for _, step := range record.Steps {
			r.Roles[step.Number] = step.Roles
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
func preamble(list []instruction) string {
	text := "export KUBECONFIG=/etc/kubernetes/admin.conf"
	for _, definition := range definitions {
		if mentions(list, definition.use) {
			text += "\n" + definition.text
		}
	}
	return text
}

func mentions(list []instruction, text string) bool {
	return slices.ContainsFunc(list, func(step instruction) bool {
		return slices.ContainsFunc(step.blocks, func(b steps.Block) bool { return strings.Contains(b.Text, text) })
	})
}

// script is the steps to the failure as one file. There is none unless they follow each other on a cluster's only node.
func (r recipe) script() (text string, ok bool) {
	list := r.provoke()
	if _, during := r.Plan.SplitFault(); len(during) > 0 || len(r.Plan.Cluster.NodeNames()) > 1 || r.Plan.Cluster.Managed() || r.Plan.NamesFiles() {
		return "", false
	}
	text = "#!/bin/bash\n# Run this as root, on the only node of a cluster that you can spare.\nset -euo pipefail\n"
	// It asks before the first step, and not halfway through.
	for _, name := range secrets(list) {
		text += fmt.Sprintf(": \"${%s:?a secret of step %s was masked: set this variable to a value of your own}\"\n", name, strings.Split(name, "_")[1])
	}
	for _, secret := range r.Plan.Secrets {
		text += fmt.Sprintf("export %[1]s=\"${%[1]s:?the scenario takes this secret from outside: set it to a value of your own}\"\n", secret.Name)
	}
	text += "export CP_0=$(hostname)\n" + preamble(list) + "\n"
	for _, step := range list {
		if len(step.blocks) == 0 || step.blocks[0].Place == steps.OnHost {
			return "", false
		}
		text += "\n# " + markdown.OneLine(step.title) + "\n"
		for _, b := range step.blocks {
			text += b.Text + "\n"
		}
	}
	return text, true
}

// secrets names the variables that some steps want set.
func secrets(list []instruction) []string {
	var text strings.Builder
	for _, step := range list {
		for _, b := range step.blocks {
			text.WriteString(b.Text)
		}
	}
	return steps.SecretsIn(text.String())
}
