package observe

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestWhatAnObjectLacks(t *testing.T) {
	var stuck corev1.Pod
	if err := yaml.Unmarshal([]byte(`{metadata: {name: shop-1}, status: {containerStatuses: [{image: "shop:1", state: {waiting: {reason: ErrImagePull}}}]}}`), &stuck); err != nil {
		t.Fatal(err)
	}
	const waits = "the pod shop-1 has ErrImagePull for shop:1, and a node has only the images of its release and of cluster.images"
	for object, want := range map[string]string{
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}}`:                                                                    "",
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, status: {replicas: 1, updatedReplicas: 1}}`:                   "Available: 0/1; " + waits,
		`{apiVersion: batch/v1, kind: Job, metadata: {name: shop}, status: {active: 1, startTime: "2030-01-01T00:00:00Z"}}`:            "Job in progress. success:0, active: 1, failed: 0; " + waits,
		`{apiVersion: v1, kind: Pod, metadata: {name: once}, status: {phase: Failed}}`:                                                 "Pod has completed, but not successfully",
		`{apiVersion: v1, kind: Pod, metadata: {name: once}, status: {phase: Succeeded}}`:                                              "",
		`{apiVersion: a/v1, kind: Db, metadata: {name: db}, status: {conditions: [{type: Ready, status: "False", message: no disk}]}}`: "no disk",
	} {
		var live unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(object), &live); err != nil {
			t.Fatal(err)
		}
		if got := lack(&live, []corev1.Pod{stuck}); got != want {
			t.Errorf("%s: got %q, want %q", object, got, want)
		}
	}
}
