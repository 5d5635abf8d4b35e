package steps

import (
	"slices"
	"testing"

	"github.com/relapse/relapse/internal/kubeadm"
)

func TestAnEditReachesFlagsInCommandAndArgs(t *testing.T) {
	edited, err := EditPod{Flags: []string{"--a=$(IP)"}, Without: []string{"b", "c"}}.edit(
		"{apiVersion: v1, kind: Pod, spec: {containers: [{name: etcd, command: [etcd, --a=1, --b=1], args: [--a=2, --c, --d=1]}]}}")
	if err != nil {
		t.Fatal(err)
	}
	pod, err := kubeadm.ReadPod([]byte(edited))
	if err != nil {
		t.Fatal(err)
	}
	if c := pod.Spec.Containers[0]; !slices.Equal(c.Command, []string{"etcd"}) || !slices.Equal(c.Args, []string{"--d=1", "--a=$(IP)"}) {
		t.Errorf("got %q, %q", c.Command, c.Args)
	}
}
