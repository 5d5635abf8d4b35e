package access

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestParseSyncs(t *testing.T) {
	const metrics = `# HELP etcd_disk_wal_fsync_duration_seconds The latency.
# TYPE etcd_disk_wal_fsync_duration_seconds histogram
etcd_disk_backend_commit_duration_seconds_sum 9
etcd_disk_wal_fsync_duration_seconds_bucket{le="+Inf"} 1.2e+06
etcd_disk_wal_fsync_duration_seconds_sum 0.25
etcd_disk_wal_fsync_duration_seconds_count 1.2e+06
`
	if got, err := parseSyncs([]byte(metrics)); err != nil || got != (Syncs{1200000, 0.25}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"404 page not found\n", "etcd_server_has_leader 1\n"} {
		if got, err := parseSyncs([]byte(text)); err == nil {
			t.Errorf("got %v from %q", got, text)
		}
	}
}

// server is a fake apiserver, which counts its requests.
type server struct {
	status int
	body   string
	asked  int
}

func (s *server) RoundTrip(*http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	answer.Header().Set("Retry-After", "0")
	answer.WriteHeader(s.status)
	_, err := answer.WriteString(s.body)
	s.asked++
	return answer.Result(), err
}

func TestAProbeNamesTheChecksThatFailed(t *testing.T) {
	api := API{Interface: clientOn(once{&server{status: 500, body: "[+]ping ok\n[-]etcd failed: why\nreadyz check failed\n"}})}
	if _, err := api.Probe(t.Context(), "/readyz"); fmt.Sprint(err) != "status 500: [-]etcd failed: why; readyz check failed" {
		t.Errorf("got %v", err)
	}
}

func TestAWriteIsSentOnceThoughTheServerAsksForARetry(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusGatewayTimeout} {
		busy := &server{status: status}
		_, err := clientOn(once{busy}).CoreV1().ConfigMaps("a").Create(t.Context(), &corev1.ConfigMap{}, metav1.CreateOptions{})
		if err == nil || busy.asked != 1 {
			t.Errorf("status %d: got %v after %d requests", status, err, busy.asked)
		}
	}
}

func TestALeaderIsNamedEvenIfItIsNotListed(t *testing.T) {
	for leader, want := range map[uint64]string{0: "", 1: "cp-0", 255: "ff"} {
		view := View{Status: &pb.StatusResponse{Leader: leader}, Members: []Member{{ID: 1, Name: "cp-0"}}}
		if got := view.Leader(); got != want {
			t.Errorf("leader %d: got %q, want %q", leader, got, want)
		}
	}
}

func TestAProbeGivesTheMessageOfARefusal(t *testing.T) {
	api := API{Interface: clientOn(once{&server{status: 403, body: `{"kind": "Status", "apiVersion": "v1", "message": "not for you"}`}})}
	if _, err := api.Probe(t.Context(), "/readyz"); fmt.Sprint(err) != "status 403: not for you" {
		t.Errorf("got %v", err)
	}
}

// dying is an apiserver that is killed as it answers.
type dying struct{ asked int }

func (d *dying) RoundTrip(*http.Request) (*http.Response, error) {
	d.asked++
	return nil, io.EOF
}

func TestTheWorkloadsReadIsSentOnce(t *testing.T) {
	server := &dying{}
	api := API{Interface: clientOn(once{server})}
	if _, err := api.ConfigMaps().Get(t.Context(), "a", metav1.GetOptions{}); !errors.Is(err, io.EOF) || server.asked != 1 {
		t.Errorf("got %v after %d requests", err, server.asked)
	}
}
