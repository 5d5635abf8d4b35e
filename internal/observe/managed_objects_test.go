package observe

import (
	"maps"
	"testing"
)

func TestAnObjectThatNoMachineOwnsIsCounted(t *testing.T) {
	got, err := countKinds([]byte(`---
kind: DevMachine
metadata: {ownerReferences: [{kind: Machine}]}
---
kind: DevMachine
metadata: {ownerReferences: [{kind: KubeadmControlPlane}]}
---
kind: Machine
spec:
  infrastructureRef:
    kind: DevMachine
`))
	if want := map[string]string{"number of DevMachine objects": "2", "number of Machine objects": "1"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
