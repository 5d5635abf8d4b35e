package access

import (
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

func TestParseSyncs(t *testing.T) {
	const metrics = `# HELP etcd_disk_wal_fsync_duration_seconds The latency.
# TYPE etcd_disk_wal_fsync_duration_seconds histogram
etcd_disk_backend_commit_duration_seconds_sum 9
etcd_disk_wal_fsync_duration_seconds_bucket{le="+Inf"} 1.2e+06
etcd_disk_wal_fsync_duration_seconds_sum 0.25
etcd_disk_wal_fsync_duration_seconds_count 1.2e+06
`
	if got, err := parseSyncs(strings.NewReader(metrics)); err != nil || got != (Syncs{1200000, 0.25}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"404 page not found\n", "etcd_server_has_leader 1\n"} {
		if got, err := parseSyncs(strings.NewReader(text)); err == nil {
			t.Errorf("got %v from %q", got, text)
		}
	}
}

func TestComplaint(t *testing.T) {
	for body, want := range map[string]string{
		`{"kind": "Status", "message": "too many requests"}`:     "too many requests",
		"[+]ping ok\n[-]etcd failed: why\nreadyz check failed\n": "[-]etcd failed: why; readyz check failed",
	} {
		if got := complaint([]byte(body)); got != want {
			t.Errorf("got %q, want %q", got, want)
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
