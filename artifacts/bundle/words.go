package bundle

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

// title says what a step does, to a reader who has not seen the scenario's file.
func (r recipe) title(step scenario.Step) string {
	title := r.does(step)
	if moment, is := step.When.(scenario.MomentCondition); is {
		title = r.at(moment.Moment) + ", " + title
	} else if step.When != nil {
		title = fmt.Sprintf("when %s, %s", r.numbered(step.When.String()), title)
	}
	for _, role := range slices.Sorted(maps.Keys(r.Roles[step.Number])) {
		title += fmt.Sprintf(" (the %s was %s)", role, r.Roles[step.Number][role])
	}
	return title
}

// longScript is that of a command, if it would be no help in a sentence.
func longScript(step scenario.Step) string {
	const longest = 70
	command, _ := step.Action.(steps.Command)
	script := strings.TrimSpace(command.Run)
	return scenario.Either(!command.NamesFiles() && (len(script) > longest || strings.Contains(script, "\n")), script, "")
}

func (r recipe) does(step scenario.Step) string {
	if script := longScript(step); script != "" {
		return strings.Replace(step.Does(), scenario.Quote(script), "a script", 1)
	} else if step.Heals != "" {
		return fmt.Sprintf("undo step %d", r.Plan.StepWithID(step.Heals).Number)
	}
	return step.Does()
}

func (r recipe) at(moment evidence.Moment) string {
	who := scenario.Either(r.Plan.Cluster.Managed(), "KCP", "kubeadm on "+moment.Node)
	return fmt.Sprintf("at the moment when %s is about to %s%s", who, strconv.Quote(moment.Name), scenario.Either(moment.Times == 1, "", fmt.Sprintf(", time %d", moment.Times)))
}

// numbered calls a step by its number, where a condition or a check begins with its id.
func (r recipe) numbered(text string) string {
	for _, step := range r.Plan.Steps() {
		if rest, is := strings.CutPrefix(text, "step "+step.ID+" "); is {
			return fmt.Sprintf("step %d %s", step.Number, rest)
		}
	}
	return text
}

// label is as in "Step 3, the trigger." It is empty for what is no step and has no role.
func (i instruction) label() string {
	var parts []string
	if i.step.Number > 0 {
		parts = append(parts, fmt.Sprint("step ", i.step.Number))
	}
	if i.role != "" {
		parts = append(parts, i.role)
	}
	return scenario.Either(parts == nil, "", capital(strings.Join(parts, ", "))+".")
}

// capital leaves a name such as etcd or kubeadm as it is spelt.
func capital(text string) string {
	if text == "" || strings.HasPrefix(text, "etcd") || strings.HasPrefix(text, "kube") || strings.HasPrefix(text, "containerd") {
		return text
	}
	first := []rune(text)[0]
	return strings.ToUpper(string(first)) + strings.TrimPrefix(text, string(first))
}

// quoted is a pattern, a quoted text or a path, as a plan's descriptions have them.
var quoted = regexp.MustCompile("(?:^| )(`[^`]*`|" + `"(?:[^"\\]|\\.)*"|/[\w./+*-]*[\w*])`)

// sentence is a description in Markdown. What it quotes becomes code, in which GitHub looks for no mention.
func sentence(text string) string {
	var pieces []string
	for {
		at := quoted.FindStringSubmatchIndex(text)
		if at == nil {
			return strings.TrimSpace(strings.Join(append(pieces, prose(text)), ""))
		}
		code := text[at[2]:at[3]]
		if plain, err := strconv.Unquote(code); err == nil {
			code = plain
		}
		pieces, text = append(pieces, prose(text[:at[0]]), " ", markdown.Code(code)), text[at[1]:]
	}
}

// prose keeps the space that parts it from the code before it.
func prose(text string) string {
	if strings.HasPrefix(text, " ") {
		return " " + markdown.Prose(text)
	}
	return markdown.Prose(text)
}
