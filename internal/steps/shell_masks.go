package steps

import (
	"regexp"
	"slices"

	"github.com/relapse/relapse/internal/redact"
)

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
