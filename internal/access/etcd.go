package access

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/wait"
)

// Etcd is one member's gRPC services. Unlike etcd's own client they fail at once, with the cause, and never retry.
type Etcd struct {
	pb.MaintenanceClient
	pb.ClusterClient
	pb.KVClient
}

// Etcd returns the services of the member on a node.
func (c *Cluster) Etcd(node clusters.Node) Etcd {
	conn := c.etcds[node.Name()]
	return Etcd{pb.NewMaintenanceClient(conn), pb.NewClusterClient(conn), pb.NewKVClient(conn)}
}

// Member is a member of etcd, by the name of its node or else by its id.
type Member struct {
	ID      uint64
	Name    string
	Learner bool
}

// View is what one member knows.
type View struct {
	Status *pb.StatusResponse
	// Members is empty on a learner, which does not serve the list.
	Members []Member
}

// Leader is the name of the leader, or "" if the member knows none.
func (v View) Leader() string {
	for _, member := range v.Members {
		if member.ID == v.Status.Leader {
			return member.Name
		}
	}
	if v.Status.Leader == 0 {
		return ""
	}
	return fmt.Sprintf("%x", v.Status.Leader)
}

// Member finds a member by name.
func (v View) Member(name string) (Member, bool) {
	if i := slices.IndexFunc(v.Members, func(m Member) bool { return m.Name == name }); i >= 0 {
		return v.Members[i], true
	}
	return Member{}, false
}

// PeerURL is where a node's member listens for the others.
func PeerURL(node clusters.Node) string { return fmt.Sprintf("https://%s:2380", node.Addresses()[0]) }

// View asks the member on a node.
func (c *Cluster) View(ctx context.Context, node clusters.Node) (View, error) {
	status, list, err := c.Etcd(node).Ask(ctx)
	view := View{Status: status}
	for _, m := range list.GetMembers() {
		member := Member{ID: m.ID, Name: fmt.Sprintf("%x", m.ID), Learner: m.IsLearner}
		for _, node := range c.Nodes() {
			if slices.Contains(m.PeerURLs, PeerURL(node)) {
				member.Name = node.Name()
			}
		}
		view.Members = append(view.Members, member)
	}
	slices.SortFunc(view.Members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return view, err
}

// Ask returns the member's status and, unless it is a learner, its list of members. It gets the list first,
// because Status makes a member panic that has applied its own removal (etcd#21966).
func (e Etcd) Ask(ctx context.Context) (*pb.StatusResponse, *pb.MemberListResponse, error) {
	list, listErr := e.MemberList(ctx, &pb.MemberListRequest{})
	if listErr == nil && !slices.ContainsFunc(list.Members, func(m *pb.Member) bool { return m.ID == list.Header.GetMemberId() }) {
		return nil, nil, errors.New("the member has been removed")
	}
	status, err := e.Status(ctx, &pb.StatusRequest{})
	if err != nil || status.IsLearner {
		return status, nil, err
	}
	return status, list, listErr
}

// Leader finds the member that says it leads. If two do, one is cut off, and the later term wins.
func (c *Cluster) Leader(ctx context.Context) (leader clusters.Node, view View, err error) {
	for _, node := range clusters.With(c, clusters.ControlPlane) {
		if node.Power() != clusters.Running {
			continue
		}
		attempt, cancel := wait.Within(ctx, attemptLimit)
		seen, err := c.View(attempt, node)
		cancel()
		if err == nil && seen.Leader() == node.Name() && (leader == nil || seen.Status.RaftTerm > view.Status.RaftTerm) {
			leader, view = node, seen
		}
	}
	if leader == nil {
		return nil, view, errors.New("no member of etcd says that it leads")
	}
	return leader, view, nil
}

// Metrics gets a member's from where kubeadm has them served.
func Metrics(ctx context.Context, node clusters.Node) ([]byte, error) {
	return Fetch(ctx, node, nil, "127.0.0.1:2381", "http://localhost/metrics")
}

// Syncs is the count and the sum of a member's WAL sync histogram.
type Syncs struct {
	Count   uint64
	Seconds float64
}

// SyncsOf reads them from the member on a node.
func SyncsOf(ctx context.Context, node clusters.Node) (Syncs, error) {
	metrics, err := Metrics(ctx, node)
	if err != nil {
		return Syncs{}, err
	}
	return parseSyncs(metrics)
}

func parseSyncs(metrics []byte) (Syncs, error) {
	const name = "etcd_disk_wal_fsync_duration_seconds"
	// Parsing the other thousand lines of each sample would be an eighth of relapse's CPU time.
	var wanted bytes.Buffer
	for line := range bytes.Lines(metrics) {
		if bytes.Contains(line, []byte(name)) {
			wanted.Write(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return Syncs{}, fmt.Errorf("reading the metrics: %w", err)
	}
	for _, metric := range families[name].GetMetric() {
		if histogram := metric.GetHistogram(); histogram != nil {
			return Syncs{histogram.GetSampleCount(), histogram.GetSampleSum()}, nil
		}
	}
	return Syncs{}, errors.New("the metrics lack " + name)
}
