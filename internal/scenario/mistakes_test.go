package scenario

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func refusalLines(text string) []string {
	if _, err := Parse("s.yaml", []byte(text)); err != nil {
		return strings.Split(err.Error(), "\n")
	}
	return nil
}

func TestEveryMistakeIsReportedInTheOrderOfItsLine(t *testing.T) {
	equal(t, refusalLines(sample(t, "minimal",
		"real-cause", "realcause", "arrange: []", "name: again", "cp-0", "cp-1", "from: /etc/kubernetes/manifests/", "from: ",
		"v1.34.3", "v1.35.0", "{id: upgrade", "{id: upgrad", "fails: true", "fails: yes", ", container: etcd, unchanged: true", "",
	)), []string{
		`s.yaml:6: unknown fidelity "realcause"; did you mean "real-cause"? (valid: real-cause, stand-in, aftermath)`,
		`s.yaml:8: duplicate key "name", first given on line 3`,
		`s.yaml:10: from "etcd.yaml" must be an absolute path`,
		`s.yaml:10: unknown node "cp-1"; did you mean "cp-0"? (valid: cp-0)`,
		`s.yaml:13: the upgrade from v1.33.4 to v1.35.0 skips a minor release; go through 1.34 first`,
		`s.yaml:15: fails must be true or false, not "yes"`,
		`s.yaml:15: unknown trigger step id "upgrad"; did you mean "upgrade"? (valid: upgrade)`,
		`s.yaml:16: runningImage needs the field "container"`,
		`s.yaml:16: runningImage needs the field "unchanged"`,
	})
}

func TestCasesShareAMistakeAndKeepTheirOwn(t *testing.T) {
	equal(t, refusalLines(sample(t, "minimal", "cp-0", "cp-7", "arrange: []",
		"cases: [{name: a}, {name: b, cluster: {controlPlanes: 3}}, {name: c, signature: []}]")), []string{
		`s.yaml:8: case c: signature needs at least one check`,
		`s.yaml:10: case a: unknown node "cp-7"; did you mean "cp-0"? (valid: cp-0)`,
	})
}

func TestTheListOfMistakesIsBounded(t *testing.T) {
	for count, want := range map[int]string{21: "and 1 more mistake", 50: "and 30 more mistakes", 900: "and at least 180 more mistakes"} {
		lines := refusalLines(sample(t, "minimal", "arrange: []", "arrange:"+strings.Repeat("\n  - drain: {node: cp-9}", count)))
		equal(t, lines[min(len(lines)-1, maxShown):], []string{"s.yaml: " + want})
	}
}

// Each key and each value of a valid file is spoiled in turn, which has to give one line at most and no panic.
func TestOneMistakeGivesOneLine(t *testing.T) {
	texts := []string{sample(t, "minimal"), sample(t, "cases"), sample(t, "full"), sample(t, "capd")}
	// These differ in one step, condition or check, so what they share is spoiled in the first alone.
	for _, text := range examples("steps") {
		texts = append(texts, inRemedy(t, text))
	}
	for _, test := range conditionTests {
		texts = append(texts, inWhen(t, test.text))
	}
	for _, text := range examples("checks") {
		texts = append(texts, inSignature(t, text))
	}
	tried := map[string]bool{}
	for _, text := range texts {
		r := newReader("s.yaml")
		root := r.document([]byte(text))
		var spoil func(node *yaml.Node, place string)
		spoil = func(node *yaml.Node, place string) {
			for i, inner := range node.Content {
				place, own := place, *inner
				spoilt := []yaml.Node{{Kind: yaml.SequenceNode, Content: []*yaml.Node{{Kind: yaml.SequenceNode}}}, *scalar(" ")}
				if node.Kind == yaml.MappingNode {
					if place += "/" + node.Content[i&^1].Value; i%2 == 0 {
						spoilt = []yaml.Node{*scalar(own.Value + "x")}
					}
				}
				if key := fmt.Sprint(place, node.Kind == yaml.MappingNode && i%2 == 0, own.Value); !tried[key] {
					tried[key] = true
					for _, *inner = range spoilt {
						r.found = nil
						clear(r.cases)
						clear(r.flaws)
						if r.root("a scenario", root).scenario(nil); len(r.found) > 1 {
							t.Errorf("%s as %s:\n%v", place, shape(inner), r.err())
						}
					}
					*inner = own
				}
				spoil(inner, place)
			}
		}
		spoil(root, "")
	}
	if len(tried) == 0 {
		t.Fatal("nothing was spoiled")
	}
}
