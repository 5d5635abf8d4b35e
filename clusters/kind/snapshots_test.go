package kind

import (
	"reflect"
	"slices"
	"testing"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/internal/release"
)

// A field that is added to Spec later is checked too.
func TestEveryFieldThatShapesAClusterKeysItsSnapshots(t *testing.T) {
	shape := func(spec Spec) string {
		snapshots, err := New(&setup.Host{}, spec).snapshots()
		if err != nil {
			t.Fatal(err)
		}
		return snapshots.Shape
	}
	others := []reflect.Value{
		reflect.ValueOf("x"), reflect.ValueOf(1), reflect.ValueOf(true), reflect.ValueOf(map[string]string{"a": "b"}), reflect.ValueOf([]string{"a"}),
		reflect.ValueOf(release.Version{Major: 1}), reflect.ValueOf([]clusters.Disk{{Path: "/a"}}), reflect.ValueOf(nodes.Volumes{Agent: "a"}),
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Spec]()) {
		var spec Spec
		for _, other := range others {
			if other.CanConvert(field.Type) {
				reflect.ValueOf(&spec).Elem().FieldByName(field.Name).Set(other.Convert(field.Type))
			}
		}
		if shapes := !slices.Contains([]string{"Name", "Volumes", "Prepare", "NoSnapshot", "Own", "Shape"}, field.Name); (shape(spec) != shape(Spec{})) != shapes {
			t.Errorf("%s: want it in the key: %t", field.Name, shapes)
		}
	}
}
