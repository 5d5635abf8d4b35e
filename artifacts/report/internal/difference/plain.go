package difference

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// commonNames replaces each name that relapse made for one arm alone.
func (s *side) commonNames() *strings.Replacer {
	var pairs []string
	// One hostname may begin with another.
	for _, hostname := range slices.SortedFunc(maps.Keys(s.nodes), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }) {
		if hostname != "" {
			pairs = append(pairs, hostname, s.nodes[hostname])
		}
	}
	return strings.NewReplacer(append(pairs, "relapse-"+s.Name, probe)...)
}

// probe is the common name of the Deployment by which relapse tries each arm's cluster.
const probe = "relapse-probe"

const blank = "…"

var (
	clusterName = regexp.MustCompile(`relapse-[0-9a-f]{6,8}(?:-control\b|-fault\b)?(-plane)?`)
	// chance is what two runs never agree on.
	chance = regexp.MustCompile(strings.Join([]string{
		`\d{4}-\d\d-\d\d[T -]\d\d[:-]\d\d[:-]\d\d(?:\.\d+)?(?:Z| ?[+-]\d\d:?\d\d(?: UTC)?)?(?: m=\+[\d.]+)?`,
		`\b\d\d:\d\d:\d\d(?:\.\d+)?`,
		`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,
		`\b(?:0x[0-9a-f]{6,}|[0-9a-f]{12,}|\d{7,})\b`,
	}, "|"))
	address = regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}\b|\bf[cd][0-9a-f]{2}(?::[0-9a-f]{0,4}){2,7}`)
	word    = regexp.MustCompile(`-[a-z0-9]+`)
)

// plain leaves the times, ids and addresses out of a text, and calls each node by its name.
func (s *side) plain(text string) string {
	text = clusterName.ReplaceAllStringFunc(s.names.Replace(text), func(name string) string {
		if strings.HasSuffix(name, "-control-plane") {
			return "CLUSTER-control-plane"
		}
		return "CLUSTER"
	})
	text = address.ReplaceAllStringFunc(chance.ReplaceAllLiteralString(text, blank), func(ip string) string {
		if strings.HasPrefix(ip, "127.") || ip == "0.0.0.0" {
			return ip
		}
		return blank
	})
	return word.ReplaceAllStringFunc(text, func(suffix string) string {
		if generated(suffix[1:]) {
			return "-" + blank
		}
		return suffix
	})
}

// generated reports whether a word could be a suffix that Kubernetes drew, which has no vowel.
func generated(word string) bool {
	return len(word) >= 5 && len(word) <= 10 && word != "https" && strings.Trim(word, "bcdfghjklmnpqrstvwxz2456789") == ""
}

// abridge leaves out the middle of a long text, since a chain of errors ends with its cause.
func abridge(text string) string {
	const half = 240
	if len(text) <= 2*half+len(blank) {
		return text
	}
	return strings.ToValidUTF8(text[:half]+blank+text[len(text)-half:], "")
}
