package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	kubernetes "sigs.k8s.io/yaml"
)

const (
	// maxScript is well below what Linux lets one argument have.
	maxScript = 64 << 10
	maxRepeat = 10000
)

var (
	variableName = regexp.MustCompile(`^[A-Z][A-Z0-9_]{0,63}$`)
	// takenVariable is one that relapse or bash gives a meaning, or that relapse may.
	takenVariable = regexp.MustCompile(`^(?:(?:CP|WORKER|SPARE)_\d+|(?:RELAPSE|BASH|LD_|LC_|COMP_|HIST|EPOCH).*|` +
		`KUBECONFIG|PATH|HOME|IFS|ENV|LANG|SHELLOPTS|SHLVL|(?:OLD)?PWD|PPID|E?UID|GROUPS|S?RANDOM|SECONDS|LINENO|FUNCNAME|PIPESTATUS|DIRSTACK|OPTIND|HOSTNAME)$`)
	secretObject = regexp.MustCompile(`(?i)^secrets?[./]`)
)

func (v value) script() string {
	text := v.scalar()
	if len(text) > v.reader.limit(maxScript) {
		v.failf("%s is longer than the limit of %s", v.name, shortSize(maxScript))
	}
	return text
}

func command(a stepArgs) Action {
	capture, undo := a.optional("capture"), a.optional("undo")
	action := Command{
		Node: a.node(), Run: a.required("run").script(), Confirm: a.optional("confirm").script(), Undo: undo.script(),
		Capture: capture.matching(variableName, "a variable's name in capitals, such as OLD_UID"),
	}
	if takenVariable.MatchString(action.Capture) {
		capture.failf("capture %s would replace a variable that commands rely on", action.Capture)
	}
	if undo.given() && action.Confirm == "" && !a.optional("confirm").flawed() {
		undo.failf("undo needs confirm, a command that succeeds for as long as the fault is there")
	}
	return action
}

func repeatable(step Step) bool {
	kind := step.Action.Kind()
	return kind == "portForward" || kind == "command" && !injects(step) || strings.HasPrefix(kind, "restart") && step.ID == ""
}

func apply(a stepArgs) Action {
	ready := a.optional("ready")
	action := Apply{Ready: !ready.given() || ready.boolean()}
	field := a.required("objects")
	for _, item := range field.items("an object") {
		action.Objects = append(action.Objects, item.kubernetesObject())
	}
	if len(action.Objects) == 0 {
		field.failf("objects needs at least one")
	}
	return action
}

func (v value) kubernetesObject() Object {
	var header struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	if !v.is(yaml.MappingNode, "a mapping") {
		v.failf("%s must not be empty", v.name)
		return Object{}
	}
	text, err := yaml.Marshal(v.node)
	if err == nil {
		text, err = kubernetes.YAMLToJSON(text)
	}
	if err == nil {
		err = kubernetes.Unmarshal(text, &header)
	}
	object := Object{header.Kind + "/" + header.Metadata.Name, cmp.Or(header.Metadata.Namespace, "default"), string(text)}
	if err != nil {
		v.failf("%s cannot be written as JSON: %v", v.name, err)
	} else if header.APIVersion == "" || !objectPattern.MatchString(object.Name) {
		v.failf("%s needs apiVersion, kind and metadata.name", v.name)
	}
	return object
}

func deleteObject(a stepArgs) Action {
	return Delete{a.required("object").object(), cmp.Or(a.optional("namespace").label(), "default")}
}

func maintainEtcd(maintenance Maintenance) func(stepArgs) Action {
	return func(a stepArgs) Action { return MaintainEtcd{maintenance, a.controlPlane()} }
}

// named refuses a role, for a check whose evidence has to be gathered before anyone knows which node will have it.
func (a args) named(node string) {
	a.demand(a.optional("node"), func(scope) error {
		if isRole(node) {
			return fmt.Errorf("%s needs a node's name, not the role %s", a.name, node)
		}
		return nil
	})
}

func fileCheck(a args) Check {
	exists, never := a.optional("exists"), a.optional("never")
	check := FileCheck{a.node(), a.required("path").path(), !exists.given() || exists.boolean(), a.optional("matches").pattern(), never.boolean()}
	if a.named(check.Node); a.optional("matches").given() && !check.Exists {
		exists.failf("a file that does not exist has no line to match")
	} else if matches := a.optional("matches"); never.given() && !matches.given() && !matches.flawed() {
		never.failf("never goes with matches; for a file that is not there, write exists: false")
	}
	return check
}

func fieldCheck(a args) Check {
	check := FieldCheck{fieldCondition(a).(FieldCondition), a.optional("for").durationAtLeast(10*time.Second, 5*time.Second)}
	if a.named(check.Node); secretObject.MatchString(check.Object) {
		a.optional("object").failf("field would write a Secret into the evidence; test it in a command")
	}
	return check
}

func crashLoopCheck(a args) Check {
	return CrashLoopCheck{a.log(), a.optional("times").integer(3, 2, maxTimes)}
}
