package steps

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

// stubborn is a fault that takes two tries to heal.
type stubborn struct {
	Fault
	tries int
}

func (s *stubborn) Heal(context.Context, io.Writer) error {
	if s.tries++; s.tries == 1 {
		return errors.New("not yet")
	}
	return nil
}

func TestAFaultThatHealHasFailedOnStaysUnhealed(t *testing.T) {
	x := &Executor{injected: []Injected{{&stubborn{}, scenario.Step{ID: "it"}}}}
	if _, err := x.Take(t.Context(), scenario.Step{Action: Heal{"it"}}, time.Time{}, io.Discard); err == nil || len(x.Unhealed()) != 1 {
		t.Errorf("got %v, with %d faults left", err, len(x.Unhealed()))
	}
}

func TestTheLastStepAboutAnObjectSaysWhetherItHasToBeReady(t *testing.T) {
	object := func(kind, name, namespace string) string {
		return "{apiVersion: v1, kind: " + kind + ", metadata: {name: " + name + ", namespace: " + namespace + "}}"
	}
	s, err := scenario.Parse("s.yaml", []byte(`{apiVersion: relapse/v1, kind: Scenario, name: test, summary: A test., fidelity: stand-in, cluster: {kubernetes: v1.33.4},
trigger: [{id: look, command: {node: cp-0, run: look}}], signature: [{step: {id: look, fails: true}}], fault: [
  {apply: {objects: [`+strings.Join([]string{object("Deployment", "stays", "default"), object("Service", "stays", "default"), object("Deployment", "broken", "default"),
		object("Deployment", "deleted", "default"), object("Pod", "with-its-namespace", "shop")}, ", ")+`]}},
  {apply: {ready: false, objects: [`+object("Deployment", "broken", "default")+`]}},
  {delete: {object: deploy/deleted}}, {delete: {object: services/stays}}, {delete: {object: namespace/shop}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, o := range wantedReady(s.Plans[0].Fault) {
		names = append(names, o.Name)
	}
	if !slices.Equal(names, []string{"Deployment/stays"}) {
		t.Errorf("got %v", names)
	}
}
