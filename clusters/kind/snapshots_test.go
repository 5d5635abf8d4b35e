package kind

import (
	"reflect"
	"testing"

	"github.com/relapse/relapse/clusters/nodes"
	"github.com/relapse/relapse/internal/release"
)

// A field that is added to Spec later is held to this too.
func TestEveryFieldThatShapesAClusterKeysItsSnapshots(t *testing.T) {
	shape := func(spec Spec) string {
		shelf, err := New(nil, spec).shelf(nil)
		if err != nil {
			t.Fatal(err)
		}
		return shelf.Shape
	}
	others := []reflect.Value{
		reflect.ValueOf("x"), reflect.ValueOf(1), reflect.ValueOf(true), reflect.ValueOf(map[string]string{"a": "b"}), reflect.ValueOf([]string{"a"}),
		reflect.ValueOf(release.Version{Major: 1}), reflect.ValueOf([]nodes.Disk{{Path: "/a"}}), reflect.ValueOf(nodes.Stock{Agent: "a"}),
	}
	for field := range reflect.TypeFor[Spec]().Fields() {
		var spec Spec
		for _, other := range others {
			if other.CanConvert(field.Type) {
				reflect.ValueOf(&spec).Elem().FieldByName(field.Name).Set(other.Convert(field.Type))
			}
		}
		if shapes := field.Name != "Name" && field.Name != "Stock" && field.Name != "Prepare"; (shape(spec) != shape(Spec{})) != shapes {
			t.Errorf("%s: want it in the key: %t", field.Name, shapes)
		}
	}
}
