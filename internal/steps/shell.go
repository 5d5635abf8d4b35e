package steps

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

// Shell gives a plan's steps as bash that needs nothing of relapse, for a bug report.
type Shell struct {
	Plan scenario.Plan
	Masks
	// Roles has, for each step's number, the nodes that had its roles in the run.
	Roles map[int]map[string]string
}

// Commands is how to take a step, and how to heal it. It is empty where the shell has no short way.
type Commands struct{ Do, Undo []Block }

// Block is shell for one place. It may call the functions that a bug report defines, which artifacts/bundle has.
type Block struct {
	// Place is a node, or one of the constants.
	Place, Text string
	// Script is true of a scenario's own, which needs a shell to itself. Capture is the variable that gets its output.
	Script  bool
	Capture string
}

// The places that are no single node.
const (
	AnyControlPlane  = "any control plane"
	EachControlPlane = "each control plane"
	// OnHost is the host of the nodes' containers. With Cluster API, its kubectl reaches the management cluster.
	OnHost   = "the host"
	Anywhere = "anywhere"
)

// Of has no commands for a step without a shell method, nor for one that would run with a mask for a secret.
func (s Shell) Of(step scenario.Step) Commands {
	action, err := scenario.Bind(step.Action, s.pick(step))
	form, has := action.(interface{ shell(*quoter) Commands })
	if err != nil || !has {
		return Commands{}
	}
	found := form.shell(s.quoterOf(step))
	found.Do = s.sayable(found.Do)
	return found
}

func (s Shell) pick(step scenario.Step) func(role string) (string, error) {
	return func(role string) (string, error) {
		if node := s.Roles[step.Number][role]; slices.Contains(s.Plan.Cluster.NodeNames(), node) {
			return node, nil
		}
		return "", fmt.Errorf("no node is known to have been the %s", role)
	}
}

func (s Shell) sayable(blocks []Block) []Block {
	if slices.ContainsFunc(blocks, func(b Block) bool { return strings.Contains(b.Text, unsayable) || s.pattern().MatchString(b.Text) }) {
		return nil
	}
	return blocks
}

func (s Shell) quoterOf(step scenario.Step) *quoter {
	return &quoter{Shell: s, step: step, words: map[string]string{}}
}

// quoter makes the shell words of one step. Each masked value becomes a variable that the reader has to set.
type quoter struct {
	Shell
	step  scenario.Step
	asked int
	// words keeps a word that is used twice from asking twice.
	words map[string]string
}

// on formats a block. Each argument becomes one word, whatever it holds.
func (q *quoter) on(place, format string, words ...string) []Block {
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = q.splice(word, `"${%s:?}"`)
	}
	return []Block{{Place: place, Text: fmt.Sprintf(format, args...)}}
}

// earlier are the steps before this one.
func (q *quoter) earlier() []scenario.Step { return q.Plan.Steps()[:q.step.Number-1] }

func (q *quoter) isHealed() bool {
	return slices.ContainsFunc(q.Plan.Steps(), func(step scenario.Step) bool { return q.step.ID != "" && step.Heals == q.step.ID })
}

// saved is where the step keeps what its Undo needs.
func (q *quoter) saved() string { return fmt.Sprintf("~/saved-%d", q.step.Number) }

func (q *quoter) variable() string {
	q.asked++
	return fmt.Sprintf("SECRET_%d_%d", q.step.Number, q.asked)
}

// splice quotes a text, with the given format of a variable's name in place of each mask.
func (q *quoter) splice(text, format string) string {
	if word, known := q.words[text]; known {
		return word
	}
	parts := q.pattern().Split(text, -1)
	word := ""
	for i, part := range parts {
		if i > 0 {
			word += fmt.Sprintf(format, q.variable())
		}
		if part != "" || len(parts) == 1 {
			word += shell.Word(part)
		}
	}
	// No word can hold a NUL, and no variable can stand for keys that are gone.
	if strings.Contains(text, "\x00") || q.emptied(text) {
		word = unsayable
	}
	q.words[text] = word
	return word
}

// unsayable marks a block that the shell would get wrong, so that its step is given in words.
const unsayable = "\x00"

// nameOf is the variable for the name that Kubernetes has for a node, as in $CP_1. Nodes' names need no quoting.
func nameOf(node string) string {
	return `"${` + shell.Variable(node) + `:?}"`
}

func wholeSeconds(d time.Duration) string { return fmt.Sprint(int(math.Ceil(d.Seconds()))) }

// Masks finds where a saved scenario had a secret.
type Masks struct {
	// Older is true for a result without seals, whose mask is redact.OlderMask, and whose Secrets may have been emptied.
	Older bool
}

var (
	// A pattern has the mask with its brackets escaped.
	mask      = regexp.MustCompile(regexp.QuoteMeta(regexp.QuoteMeta(redact.Mask)) + "|" + regexp.QuoteMeta(redact.Mask))
	olderMask = regexp.MustCompile(mask.String() + "|" + redact.OlderMask)

	secretKind = regexp.MustCompile(`\bkind\\*"?: ?\\*"?Secret(?:List)?\b`)
	noData     = regexp.MustCompile(`\b(?:data|stringData)\\*"?: ?\{\}`)
)

func (m Masks) pattern() *regexp.Regexp {
	if m.Older {
		return olderMask
	}
	return mask
}

// emptied reports whether a text has a Secret that has lost its keys with its values.
func (m Masks) emptied(text string) bool {
	return m.Older && secretKind.MatchString(text) && noData.MatchString(text)
}

// In reports whether a text has lost a secret.
func (m Masks) In(text string) bool { return m.pattern().MatchString(text) || m.emptied(text) }

var secretVariable = regexp.MustCompile(`\$\{(SECRET_\d+_\d+):\?\}`)

// SecretsIn names the variables that some shell wants set.
func SecretsIn(text string) (names []string) {
	for _, match := range secretVariable.FindAllStringSubmatch(text, -1) {
		if !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}
