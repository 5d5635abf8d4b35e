package scenario

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheSchemaTakesWhatTheParserTakesAndFindsTypos(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(NewSchema())))))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("schema.json"))
	validate := func(text string) error {
		return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(yaml.YAMLToJSON([]byte(text)))))))
	}
	var good []string
	for _, path := range must(filepath.Glob("../../scenarios/*/scenario.yaml")) {
		good = append(good, string(must(os.ReadFile(path))))
	}
	for _, test := range stepTests {
		good = append(good, inRemedy(t, test.text))
	}
	for _, test := range conditionTests {
		good = append(good, inWhen(t, test.text))
	}
	for _, test := range checkTests {
		good = append(good, inSignature(t, test.text))
	}
	for _, text := range good {
		if err := validate(text); err != nil {
			t.Error(err)
		}
	}
	for _, step := range []string{`drian: {node: cp-0}`, `drain: {node: cp-0, force: true}`, `copyFile: {node: cp-0, from: /a}`, `observe: {for: 30}`, `waitFor: {log: {node: cp-0}}`} {
		if validate(inRemedy(t, step)) == nil {
			t.Errorf("the schema takes %s", step)
		}
	}
}

func TestTheDocsHaveEachFieldAndDeadlineOfEachStep(t *testing.T) {
	_, steps, _ := strings.Cut(string(must(os.ReadFile("../../docs/scenarios.md"))), "\n## Steps\n")
	rows := strings.Split(steps, "\n")
	for _, entry := range NewReference().Steps {
		cells := strings.Split(rows[slices.IndexFunc(rows, re("^\\| [^|]*`"+entry.Name+"`").MatchString)], " | ")
		for _, field := range entry.Fields {
			if want := either(slices.Contains(entry.Required, field), " `", "[`") + field + "`"; entry.Name != "waitFor" && !strings.Contains(" "+cells[1], want) {
				t.Errorf("%s has the fields %s, want %s", entry.Name, cells[1], entry.Usage())
			}
		}
		if entry.Deadline != 0 && strings.TrimSuffix(cells[2], " |") != entry.DeadlineText() {
			t.Errorf("%s has the deadline %s, want %s", entry.Name, cells[2], entry.DeadlineText())
		}
	}
}
