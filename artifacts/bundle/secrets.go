package bundle

import (
	"strings"

	"github.com/relapse/relapse/internal/steps"
)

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
