package scenario

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
)

// all stands for every built-in scenario, or after an @ for every case.
const all = "all"

// Select returns the plans that the selectors name, in order and each once. A selector is a
// comma-separated list of items as Find takes them, in which "all" stands for every built-in.
func Select(catalogue []*Scenario, selectors []string) ([]Plan, error) {
	var selected []Plan
	var origins []string
	for _, item := range items(catalogue, selectors) {
		_, plans, err := Find(catalogue, item)
		if err != nil {
			return nil, err
		}
		for _, plan := range plans {
			i := slices.IndexFunc(selected, func(p Plan) bool { return p.ID() == plan.ID() })
			if i < 0 {
				selected, origins = append(selected, plan), append(origins, item)
			} else if !bytes.Equal(selected[i].Source, plan.Source) {
				return nil, fmt.Errorf("%s and %s are different files that both give %s, and would share a result directory; rename one scenario", origins[i], item, plan.ID())
			}
		}
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("no scenario selected; give a path, all, or a name (valid: %s)", List(names(catalogue)))
	}
	return selected, nil
}

// Find returns one scenario, given by built-in name or by path, and the plans that the selector
// picks: the first case, the one after an @, or each for @all. A built-in name wins over a path.
func Find(catalogue []*Scenario, selector string) (*Scenario, []Plan, error) {
	target, caseName, hasCase := cutCase(selector)
	s, err := lookUp(catalogue, target)
	switch {
	case err != nil:
		return nil, nil, err
	case !hasCase:
		return s, []Plan{s.Plans[0]}, nil
	case caseName == all:
		return s, slices.Clone(s.Plans), nil
	}
	var cases []string
	for _, plan := range s.Plans {
		if plan.Case == caseName {
			return s, []Plan{plan}, nil
		}
		cases = append(cases, plan.Case)
	}
	return nil, nil, fmt.Errorf("%s: %s", target, unknown("case", caseName, append(cases, all)))
}

func lookUp(catalogue []*Scenario, target string) (*Scenario, error) {
	valid := names(catalogue)
	if i := slices.Index(valid, target); i >= 0 {
		return catalogue[i], nil
	}
	if target == all {
		return nil, fmt.Errorf("one scenario is needed here, not all (valid: %s)", List(valid))
	}
	if exists(target) || strings.ContainsAny(target, "/.") {
		return Load(target)
	}
	return nil, fmt.Errorf("%s", unknown("scenario", target, valid))
}

// items splits the selectors and spells out "all".
func items(catalogue []*Scenario, selectors []string) []string {
	var items []string
	for _, selector := range selectors {
		for parts := strings.Split(selector, ","); len(parts) > 0; {
			var item string
			item, parts = nextItem(parts)
			if target, _, _ := cutCase(item); target == all {
				for _, name := range names(catalogue) {
					items = append(items, name+strings.TrimPrefix(item, all))
				}
			} else if item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// nextItem takes the longest run of parts that is an existing path, or else one part.
func nextItem(parts []string) (item string, rest []string) {
	for n := len(parts); n > 1; n-- {
		item = strings.TrimSpace(strings.Join(parts[:n], ","))
		if target, caseName, _ := cutCase(item); exists(target) && !strings.Contains(caseName, ",") {
			return item, parts[n:]
		}
	}
	return strings.TrimSpace(parts[0]), parts[1:]
}

// cutCase splits an item at its last @, unless that @ belongs to a path.
func cutCase(item string) (target, caseName string, found bool) {
	at := strings.LastIndex(item, "@")
	if at < 0 || exists(item) || strings.ContainsAny(item[at:], "/.") {
		return item, "", false
	}
	return item[:at], item[at+1:], true
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func names(catalogue []*Scenario) []string {
	var names []string
	for _, s := range catalogue {
		names = append(names, s.Name)
	}
	return names
}
