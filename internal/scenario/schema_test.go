package scenario

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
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
	for _, test := range conditionTests {
		good = append(good, inWhen(t, test.text))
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
