package access

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
)

// fakeMember has the id 1.
type fakeMember struct {
	pb.MaintenanceClient
	pb.ClusterClient
	members        []*pb.Member
	learner, asked bool
}

func (f *fakeMember) MemberList(context.Context, *pb.MemberListRequest, ...grpc.CallOption) (*pb.MemberListResponse, error) {
	if f.learner {
		return nil, rpctypes.ErrGRPCNotSupportedForLearner
	}
	return &pb.MemberListResponse{Header: &pb.ResponseHeader{MemberId: 1}, Members: f.members}, nil
}

func (f *fakeMember) Status(context.Context, *pb.StatusRequest, ...grpc.CallOption) (*pb.StatusResponse, error) {
	f.asked = true
	return &pb.StatusResponse{IsLearner: f.learner}, nil
}

func TestOnlyARemovedMemberIsNotAskedForItsStatus(t *testing.T) {
	g := NewWithT(t)
	voter, learner, removed := &fakeMember{members: []*pb.Member{{ID: 1}, {ID: 2}}}, &fakeMember{learner: true}, &fakeMember{members: []*pb.Member{{ID: 2}}}
	for _, member := range []*fakeMember{voter, learner, removed} {
		_, _, err := Etcd{MaintenanceClient: member, ClusterClient: member}.Ask(t.Context())
		g.Expect(member.asked).To(Equal(member != removed))
		g.Expect(err != nil).To(Equal(member == removed))
	}
}
