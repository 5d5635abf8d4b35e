package operations

import (
	"context"
	"errors"
	"fmt"
	"io"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
)

// MaintainEtcd does what etcdctl's compact, defrag and alarm disarm do, and logs the member's size after it.
func MaintainEtcd(ctx context.Context, etcd access.Etcd, maintenance scenario.Maintenance, log io.Writer) error {
	status, _, err := etcd.Ask(ctx)
	if err == nil {
		switch maintenance {
		case scenario.Compact:
			_, err = etcd.Compact(ctx, &pb.CompactionRequest{Revision: status.Header.Revision, Physical: true})
			// Under an alarm the revision stands still, so an earlier compaction may have reached it.
			if errors.Is(rpctypes.Error(err), rpctypes.ErrCompacted) {
				err = nil
			}
		case scenario.Defragment:
			_, err = etcd.Defragment(ctx, &pb.DefragmentRequest{})
		case scenario.Disarm:
			err = disarm(ctx, etcd)
		}
	}
	if err == nil {
		status, _, err = etcd.Ask(ctx)
	}
	if err != nil {
		_, _ = fmt.Fprintln(log, err) // The log's own errors come to light when it is closed.
		return err
	}
	_, err = fmt.Fprintf(log, "dbSize %d, dbSizeInUse %d, errors %q\n", status.DbSize, status.DbSizeInUse, status.Errors)
	return err
}

func disarm(ctx context.Context, etcd access.Etcd) error {
	raised, err := etcd.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET})
	for _, alarm := range raised.GetAlarms() {
		if err == nil {
			_, err = etcd.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm})
		}
	}
	return err
}
