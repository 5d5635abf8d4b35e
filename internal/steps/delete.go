package steps

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "delete", Fields: "object [namespace=default]", Deadline: 2 * time.Minute,
		Doc: "Deletes `kind/name`, which must exist.",
	}, func(a fields) Delete {
		return Delete{a.Required("object").Object(), cmp.Or(a.Optional("namespace").Label(), "default")}
	})
}

// Delete removes an API object, named as in lease/kube-scheduler.
type Delete struct{ Object, Namespace string }

// Removes reports whether an object goes with the one that is deleted.
func (a Delete) Removes(o scenario.Object) bool {
	typed, name, _ := strings.Cut(a.Object, "/")
	// kubectl takes a kind in any case, in the plural, with its group, or by a short name.
	typed, _, _ = strings.Cut(strings.ToLower(typed), ".")
	is := func(kind string) bool {
		return strings.TrimSuffix(typed, "s") == kind || typed == kind || shortKinds[typed] == kind
	}
	kind, own, _ := strings.Cut(o.Name, "/")
	return is("namespace") && name == o.Namespace || is(strings.ToLower(kind)) && name == own && a.Namespace == o.Namespace
}

func (a Delete) String() string { return fmt.Sprintf("delete %s in %s", a.Object, a.Namespace) }

var shortKinds = map[string]string{"ns": "namespace", "po": "pod", "deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset"}

func (a Delete) fault(e env) Fault {
	return &object{cluster: e.Cluster, name: a.Object, selector: []string{a.Object, "--namespace=" + a.Namespace}}
}

func (a Delete) shell(q *quoter) Commands {
	do := q.on(AnyControlPlane, `kubectl -n %s delete --wait=false %s`, a.Namespace, a.Object)
	if !q.isHealed() {
		return Commands{Do: do}
	}
	keep := q.on(AnyControlPlane, `kubectl -n %s get %s -o yaml | sed -E '/^metadata:/,/^[a-z]/ { /^  (uid|resourceVersion):/d }' >`+q.saved(), a.Namespace, a.Object)
	return Commands{append(keep, do...), q.on(AnyControlPlane, `kubectl create -f `+q.saved())}
}
