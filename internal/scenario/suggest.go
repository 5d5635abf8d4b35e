package scenario

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/relapse/relapse/internal/redact"
)

// maxQuoted bounds how much of a user's text is echoed or compared.
const maxQuoted = 120

// unknown words the refusal of a name: the nearest valid one, if any is near, then all of them.
func unknown(noun, name string, valid []string) string {
	message := fmt.Sprintf("unknown %s %s", noun, Quote(name))
	if near := nearest(name, valid); near != "" {
		message += fmt.Sprintf("; did you mean %q?", near)
	}
	return fmt.Sprintf("%s (valid: %s)", message, List(valid))
}

func nearest(name string, valid []string) string {
	if len(name) > maxQuoted {
		return ""
	}
	best, least := "", maxQuoted
	for _, candidate := range valid {
		edits := distance(strings.ToLower(name), strings.ToLower(candidate))
		if edits < least && edits <= max(len(name), len(candidate))/2 {
			best, least = candidate, edits
		}
	}
	return best
}

// distance is the Levenshtein distance in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func List(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// Quote masks a text before it cuts it short, after which a secret might not be recognised.
func Quote(text string) string {
	text = redact.Text(text)
	if len(text) > maxQuoted {
		return strconv.Quote(text[:maxQuoted]) + "..."
	}
	return strconv.Quote(text)
}
