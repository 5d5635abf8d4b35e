package observe

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// countKinds says how many objects of each kind Cluster API has, so that an end state shows what a rollout has leaked.
// Their names are random.
func countKinds(objects []byte) (map[string]string, error) {
	counts, items := map[string]int{}, map[string]string{}
	for decoder := yaml.NewDecoder(bytes.NewReader(objects)); ; {
		var object struct{ Kind string }
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return items, nil
		} else if err != nil {
			return nil, err
		}
		counts[object.Kind]++
		items["number of "+object.Kind+" objects"] = strconv.Itoa(counts[object.Kind])
	}
}
