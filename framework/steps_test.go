package framework_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relapse/relapse/framework"
)

type unit struct {
	Name string
}

var errRegister = framework.RegisterStep("mask", framework.Step[unit]{
	Run:     func(context.Context, framework.Node, unit) error { return nil },
	Confirm: func(context.Context, framework.Node, unit) (bool, error) { return true, nil },
	Undo:    func(context.Context, framework.Node, unit) error { return nil },
})

func TestAStepOfTheProgramsOwnIsCheckedBeforeAnyClusterStarts(t *testing.T) {
	if errRegister != nil {
		t.Fatal(errRegister)
	}
	if framework.RegisterStep("empty", framework.Step[unit]{}) == nil {
		t.Error("a step without Run is taken")
	}
	for step, want := range map[string]string{
		"customFault: {name: mask, node: cp-0, with: {name: kubelet}}":  "<nil>",
		"customFault: {name: mask, node: cp-0}":                         "<nil>",
		"customFault: {name: mask, node: cp-0, with: {title: kubelet}}": `s.yaml:3: with does not fit the step mask`,
		"custom: {name: mask, node: cp-0}":                              "s.yaml:3: the step mask is a fault",
		"customFault: {name: other, node: cp-0}":                        "this program has no step other",
	} {
		path := filepath.Join(t.TempDir(), "s.yaml")
		text := "{apiVersion: relapse/v1, kind: Scenario, name: a, summary: b, fidelity: aftermath, cluster: {kubernetes: v1.33.4},\n" +
			"trigger: [{id: go, drain: {node: cp-0}}], signature: [step: {id: go, fails: true}],\nfault: [" + step + "]}"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := framework.Select(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", step, err, want)
		}
	}
}
