package kind

import (
	"reflect"
	"testing"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/internal/release"
)

// A field that is added to Spec later is checked too.
func TestEveryFieldThatShapesAClusterKeysItsSnapshots(t *testing.T) {
	shape := func(spec Spec) string {
		snapshots, err := New(nil, spec).snapshots(nil)
		if err != nil {
			t.Fatal(err)
		}
		return snapshots.Shape
	}
	others := []reflect.Value{
		reflect.ValueOf("x"), reflect.ValueOf(1), reflect.ValueOf(true), reflect.ValueOf(map[string]string{"a": "b"}), reflect.ValueOf([]string{"a"}),
		reflect.ValueOf(release.Version{Major: 1}), reflect.ValueOf([]clusters.Disk{{Path: "/a"}}), reflect.ValueOf(nodes.Volumes{Agent: "a"}),
	}
	for field := range reflect.TypeFor[Spec]().Fields() {
		var spec Spec
		for _, other := range others {
			if other.CanConvert(field.Type) {
				reflect.ValueOf(&spec).Elem().FieldByName(field.Name).Set(other.Convert(field.Type))
			}
		}
		if shapes := field.Name != "Name" && field.Name != "Volumes" && field.Name != "Prepare"; (shape(spec) != shape(Spec{})) != shapes {
			t.Errorf("%s: want it in the key: %t", field.Name, shapes)
		}
	}
}
