package bundle

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/redact"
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
			return strings.TrimSpace(strings.Join(append(pieces, afterCode(text)), ""))
		}
		code := text[at[2]:at[3]]
		if plain, err := strconv.Unquote(code); err == nil && (code[0] == '`' || plain == markdown.OneLine(plain)) {
			code = plain
		}
		pieces, text = append(pieces, afterCode(text[:at[0]]), " ", markdown.Code(code)), text[at[1]:]
	}
}

// afterCode keeps the space that parts some prose from the code before it, and adds one between two spans of code.
func afterCode(text string) string {
	said := prose(text)
	return scenario.Either(strings.HasPrefix(text, " ") || strings.HasPrefix(said, "`"), " ", "") + said
}

var mention = regexp.MustCompile(`\S*(?:\B@\w|#\d)\S*`)

// prose makes code of each word by which GitHub would notify a user or link an issue, as it does even in escaped text.
func prose(text string) string {
	text = markdown.OneLine(text)
	var pieces []string
	mentions := mention.FindAllString(text, -1)
	for i, between := range mention.Split(text, -1) {
		if between = markdown.Prose(between); between != "" {
			pieces = append(pieces, between)
		}
		if i < len(mentions) {
			pieces = append(pieces, markdown.Code(mentions[i]))
		}
	}
	return strings.Join(pieces, " ")
}

// excerpt masks before it cuts, since half a secret is no longer recognised.
func excerpt(text string) string { return markdown.Brief(redact.Text(text)) }

// reason is why an arm ended as it did.
func reason(arm artifacts.Arm) string { return markdown.Code(redact.Text(arm.Reason)) }
