package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

const clusterFile, stepsFile = "cluster.sh", "steps.sh"

// Script is the steps.sh of a plan that has not been run, if it can have one.
func Script(plan scenario.Plan) (text string, ok bool) {
	return newRecipe(plan, steps.Masks{}).script()
}

// scripts maps the name of each that the archive can have to its text.
func (r recipe) scripts() map[string]string {
	scripts := map[string]string{}
	if c := clusterOf(r.Shell); len(c.gaps()) == 0 {
		scripts[clusterFile] = "#!/bin/bash\n# Run this on a Linux host, in an empty directory.\nset -euo pipefail\n" + c.commands() + "\n"
	}
	if script, ok := r.script(); ok {
		scripts[stepsFile] = script
	}
	return scripts
}

// script is the steps to the failure as one file. There is none if it would leave out a step, or a second attempt at one.
func (r recipe) script() (text string, ok bool) {
	list := r.provoke()
	if !complete(list) || slices.ContainsFunc(list, func(each instruction) bool { return each.step.Retries > 0 }) {
		return "", false
	}
	text = "#!/bin/bash\n# Run this on the host, in the directory in which the cluster was made.\nset -euo pipefail\n"
	if r.terminal.onNode {
		text = "#!/bin/bash\n# Run this as root, on the only node of a cluster that you can spare.\nset -euo pipefail\n"
	}
	// It asks before the first step, and not halfway through.
	for _, name := range steps.SecretsIn(textOf(list)) {
		text += fmt.Sprintf("export %[1]s=\"${%[1]s:?a secret of step %s was masked: set this variable to a value of your own}\"\n", name, strings.Split(name, "_")[1])
	}
	for _, secret := range r.Plan.Secrets {
		text += fmt.Sprintf("export %[1]s=\"${%[1]s:?the scenario takes this secret from outside: set it to a value of your own}\"\n", secret.Name)
	}
	text += r.terminal.guard("No step was taken.", "exit 1") + "\n" + r.preamble(list) + "\n"
	for _, each := range list {
		text += "\n# " + markdown.OneLine(each.label()+" "+capital(each.title)) + "\n" + each.text + "\n"
		if each.beside {
			text += "trap 'kill $! 2>/dev/null || true' EXIT # Its event may never come.\n"
		}
	}
	return text, true
}
