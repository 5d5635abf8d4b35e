package bundle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/shell"
)

// masks finds where a saved scenario had a secret.
type masks struct {
	// older is true for a result without seals, whose mask is runs.Masked, and whose Secrets may have been emptied.
	older bool
}

var (
	// A pattern has the mask with its brackets escaped.
	mask      = regexp.MustCompile(regexp.QuoteMeta(regexp.QuoteMeta(redact.Mask)) + "|" + regexp.QuoteMeta(redact.Mask))
	olderMask = regexp.MustCompile(mask.String() + "|" + runs.Masked)

	secretKind = regexp.MustCompile(`\bkind\\*"?: ?\\*"?Secret(?:List)?\b`)
	noData     = regexp.MustCompile(`\b(?:data|stringData)\\*"?: ?\{\}`)
)

func (m masks) pattern() *regexp.Regexp {
	if m.older {
		return olderMask
	}
	return mask
}

// emptied reports whether a text has a Secret that has lost its keys with its values.
func (m masks) emptied(text string) bool {
	return m.older && secretKind.MatchString(text) && noData.MatchString(text)
}

func (m masks) in(text string) bool { return m.pattern().MatchString(text) || m.emptied(text) }

// quoter makes the shell words of one step. Each masked value becomes a variable that the reader has to set.
type quoter struct {
	masks
	step, asked int
	// words keeps a word that is used twice from asking twice.
	words map[string]string
}

func (q *quoter) variable() string {
	q.asked++
	return fmt.Sprintf("SECRET_%d_%d", q.step, q.asked)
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

// on is like the function of that name, for words that may have been masked.
func (q *quoter) on(place, format string, words ...string) []block {
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = q.splice(word, `"${%s:?}"`)
	}
	return []block{{place, fmt.Sprintf(format, args...)}}
}

// apply takes an object in JSON.
func (q *quoter) apply(object string) []block {
	if q.emptied(object) {
		return []block{{firstNode, fmt.Sprintf(`kubectl apply -f - <<<"${%s:?}" # the whole Secret, as its data is missing here: %s`, q.variable(), object)}}
	}
	text := "kubectl apply -f - <<<" + q.splice(object, `"$(json_text "${%s:?}")"`)
	// A variable that is missed in a subshell would not stop kubectl.
	if names := secretsIn(text); len(names) > 0 {
		text = `: "${` + strings.Join(names, `:?}" "${`) + `:?}" && ` + text
	}
	return []block{{firstNode, text}}
}

var secretVariable = regexp.MustCompile(`\$\{(SECRET_\d+_\d+):\?\}`)

func secretsIn(text string) (names []string) {
	for _, match := range secretVariable.FindAllStringSubmatch(text, -1) {
		if !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

// secrets names the variables that some steps want set.
func secrets(steps []instruction) []string {
	var text strings.Builder
	for _, step := range steps {
		for _, b := range step.blocks {
			text.WriteString(b.text)
		}
	}
	return secretsIn(text.String())
}
