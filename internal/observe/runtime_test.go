package observe

import (
	"context"
	"slices"
	"testing"

	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
)

type fakeRuntime struct {
	cri.RuntimeServiceClient
	containers []*cri.Container
	sandboxes  []*cri.PodSandbox
}

func (f *fakeRuntime) ListContainers(context.Context, *cri.ListContainersRequest, ...grpc.CallOption) (*cri.ListContainersResponse, error) {
	return &cri.ListContainersResponse{Containers: f.containers}, nil
}

func (f *fakeRuntime) ListPodSandbox(context.Context, *cri.ListPodSandboxRequest, ...grpc.CallOption) (*cri.ListPodSandboxResponse, error) {
	return &cri.ListPodSandboxResponse{Items: f.sandboxes}, nil
}

func (f *fakeRuntime) ContainerStatus(context.Context, *cri.ContainerStatusRequest, ...grpc.CallOption) (*cri.ContainerStatusResponse, error) {
	return &cri.ContainerStatusResponse{Status: &cri.ContainerStatus{ExitCode: 137}}, nil
}

func TestEachChangeIsReportedOnce(t *testing.T) {
	runtime := &fakeRuntime{}
	var got []string
	watch := runtimeWatch{node: fakeNode{}, runtime: access.Runtime{RuntimeServiceClient: runtime}, sink: func(event evidence.Event) { got = append(got, event.Message) }}
	const created, running, exited = cri.ContainerState_CONTAINER_CREATED, cri.ContainerState_CONTAINER_RUNNING, cri.ContainerState_CONTAINER_EXITED
	for _, poll := range []struct {
		containers []*cri.Container
		sandboxes  []*cri.PodSandbox
		want       []string
	}{
		{[]*cri.Container{{Id: "a", State: created}}, []*cri.PodSandbox{{Id: "s", State: cri.PodSandboxState_SANDBOX_NOTREADY}}, nil},
		{[]*cri.Container{{Id: "a", State: running}}, []*cri.PodSandbox{{Id: "s"}}, []string{"sandbox s of / was made", " a of / started from "}},
		{[]*cri.Container{{Id: "a", State: exited}}, []*cri.PodSandbox{{Id: "s"}}, []string{" a of / exited with 137"}},
		// One that came and went between two polls.
		{[]*cri.Container{{Id: "b", State: exited}, {Id: "c", State: running}}, nil,
			[]string{"sandbox s of / has stopped", " b of / started from ", " b of / exited with 137", " c of / started from "}},
		{nil, nil, []string{" c of / was removed before its exit code was read"}},
	} {
		got, runtime.containers, runtime.sandboxes = nil, poll.containers, poll.sandboxes
		watch.poll(t.Context())
		watch.poll(t.Context())
		if !slices.Equal(got, poll.want) {
			t.Errorf("got %q, want %q", got, poll.want)
		}
	}
}

func TestNoteworthyJournalLines(t *testing.T) {
	for line, want := range map[string]bool{
		"systemd[1]: kubelet.service: Main process exited, code=killed":      true,
		"systemd[1]: run-containerd-shm.mount: Deactivated successfully.":    false,
		`kubelet[7]: E1225 14:40:38.930966 7 pod_workers.go:1301] "Error"`:   true,
		`kubelet[7]: I1225 14:40:38.930966 7 server.go:1289] "Started"`:      false,
		`containerd[3]: time="2026-01-01T00:00:00Z" level=error msg="Stop"`:  true,
		`containerd[3]: time="2026-01-01T00:00:00Z" level=info msg="Create"`: false,
	} {
		if noteworthy(line) != want {
			t.Errorf("%s: want %t", line, want)
		}
	}
}
