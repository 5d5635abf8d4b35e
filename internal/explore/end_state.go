package explore

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// mostItems is how many differences a finding names.
const mostItems = 5

// differs has one item for each kind of difference, so that a known one cannot hide a new one.
func (s Sound) differs(actor string, state map[string]string) *Symptom {
	both := maps.Clone(state)
	maps.Copy(both, s.EndState)
	var kinds, said, signature []string
	for _, item := range slices.Sorted(maps.Keys(both)) {
		got, want := state[item], s.EndState[item]
		kind := kindOfDifference(item, got)
		if got == want || slices.Contains(s.Varying, item) || slices.Contains(kinds, kind) {
			continue
		}
		if kinds = append(kinds, kind); len(kinds) <= mostItems {
			said = append(said, fmt.Sprintf("%s is %q, where a sound run leaves %q", item, got, want))
			signature = append(signature, fmt.Sprintf("endState: {item: %s, equals: %s}", quoted(item), quoted(got)))
		}
	}
	if kinds == nil {
		return nil
	}
	slices.Sort(kinds)
	return &Symptom{SameEndState, actor + " succeeds, and " + strings.Join(said, "; "), signature, strings.Join(kinds, "\n")}
}

// incidental is an item's node, and which certificate or program of the control plane it is about. Those only tell when
// the fault came.
var incidental = regexp.MustCompile(`^\w+-\d+ (?:/\S+\.(?:crt|conf)$|kube-(?:apiserver|controller-manager|scheduler) )?`)

func kindOfDifference(item, got string) string {
	return fmt.Sprint(incidental.ReplaceAllString(item, ""), " ", got == "", " ", essenceOf(got))
}
