package manifests

import (
	"flag"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestResolveGivesEachPodToItsLastFile(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		var files []File
		winners := map[string]string{}
		for _, file := range rapid.SliceOfNDistinct(rapid.StringMatching(`[.#~aAé-]{1,3}`), 0, 10, rapid.ID).Draw(t, "files") {
			namespace := rapid.SampledFrom([]string{"default", "kube-system"}).Draw(t, "namespace")
			name := rapid.SampledFrom([]string{"etcd", "web", "INVALID"}).Draw(t, "name")
			files = append(files, File{file, []byte(podYAML(namespace, name, "x"))})
			if key := namespace + "/" + name; name != "INVALID" && !strings.HasPrefix(file, ".") {
				winners[key] = max(winners[key], file)
			}
		}

		report := Resolve(files)
		got, listed := map[string]string{}, len(report.Ignored)
		for _, pod := range report.Pods {
			got[pod.Namespace+"/"+pod.Name] = pod.Winner.File
			listed += 1 + len(pod.Shadowed)
		}
		if !reflect.DeepEqual(got, winners) {
			t.Fatalf("winners = %v, want %v", got, winners)
		}
		if listed != len(files) {
			t.Fatalf("the report lists %d of %d files", listed, len(files))
		}
		if shuffled := Resolve(rapid.Permutation(files).Draw(t, "order")); !reflect.DeepEqual(shuffled, report) {
			t.Fatalf("the order of input matters: %v, then %v", report, shuffled)
		}
	})
}
