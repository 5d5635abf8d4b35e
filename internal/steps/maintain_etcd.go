package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/relapse/relapse/internal/access"
)

func init() {
	for maintenance, doc := range map[Maintenance]string{
		Compact: "Has a member compact etcd's history up to now.", Defragment: "Has a member defragment its own file.", Disarm: "Clears every alarm.",
	} {
		deadline := 2 * time.Minute
		if maintenance == Disarm {
			deadline = time.Minute
		}
		registerOperation(kind{Name: string(maintenance) + "Etcd", Fields: "node", Deadline: deadline, Doc: doc}, func(a fields) MaintainEtcd {
			return MaintainEtcd{maintenance, a.ControlPlane()}
		})
	}
}

// Maintenance is one of the things that etcd's administrator does when it runs out of space.
type Maintenance string

// They are in the order in which they are needed.
const (
	Compact    Maintenance = "compact"
	Defragment Maintenance = "defragment"
	Disarm     Maintenance = "disarm"
)

type MaintainEtcd struct {
	Maintenance Maintenance
	Node        string
}

func (a MaintainEtcd) String() string {
	return map[Maintenance]string{
		Compact: "compact etcd's history through ", Defragment: "defragment etcd on ", Disarm: "disarm etcd's alarms through ",
	}[a.Maintenance] + a.Node
}

// run does what etcdctl's compact, defrag and alarm disarm do, and logs the member's size after it.
func (a MaintainEtcd) run(ctx context.Context, e env) (string, error) {
	etcd := e.Etcd(e.Node(a.Node))
	status, _, err := etcd.Ask(ctx)
	if err == nil {
		switch a.Maintenance {
		case Compact:
			_, err = etcd.Compact(ctx, &pb.CompactionRequest{Revision: status.Header.Revision, Physical: true})
			// Under an alarm the revision stands still, so an earlier compaction may have reached it.
			if errors.Is(rpctypes.Error(err), rpctypes.ErrCompacted) {
				err = nil
			}
		case Defragment:
			_, err = etcd.Defragment(ctx, &pb.DefragmentRequest{})
		case Disarm:
			err = disarm(ctx, etcd)
		}
	}
	if err == nil {
		status, _, err = etcd.Ask(ctx)
	}
	if err != nil {
		return "", logged(e.log, err)
	}
	_, err = fmt.Fprintf(e.log, "dbSize %d, dbSizeInUse %d, errors %q\n", status.DbSize, status.DbSizeInUse, status.Errors)
	return "", err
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

func (a MaintainEtcd) shell(q *quoter) Commands {
	return Commands{Do: q.on(a.Node, map[Maintenance]string{
		Compact:    `etcdctl compact --physical "$(etcdctl endpoint status -w fields | awk '/"Revision"/ { print $3 }')"`,
		Defragment: `etcdctl defrag`, Disarm: `etcdctl alarm disarm`,
	}[a.Maintenance])}
}
