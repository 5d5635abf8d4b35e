package observe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
)

const (
	burnTime  = 10 * time.Millisecond
	burnLimit = 10 * time.Second
)

// cpu measures inside the node, because the host's figures do not show a quota, nor what share the node gets.
func cpu(ctx context.Context, node clusters.Node) evidence.Event {
	ctx, cancel := context.WithTimeout(ctx, burnLimit)
	defer cancel()
	event := evidence.Event{Source: evidence.FromCPU, Node: node.Name()}
	took, err := node.Agent().Burn(ctx, burnTime)
	if errors.Is(err, context.DeadlineExceeded) {
		took = burnLimit
	} else if err != nil {
		return failed(event, err)
	}
	event.CPU = &evidence.CPUSample{CPUSeconds: burnTime.Seconds(), WallSeconds: rounded(took)}
	event.Message = fmt.Sprintf("%s of CPU took %s", burnTime, took.Round(time.Millisecond))
	return event
}

// hostWatch holds the counters as they were at the last sample.
type hostWatch struct {
	at           time.Time
	cpu, io, own time.Duration
}

func newHostWatch() *hostWatch {
	h := &hostWatch{}
	h.sample(context.Background())
	return h
}

func (h *hostWatch) sample(context.Context) evidence.Event {
	now := time.Now()
	span := now.Sub(h.at)
	share := func(stalled *procfs.PSILine, last *time.Duration) *float64 {
		if stalled == nil {
			return nil
		}
		total := time.Duration(stalled.Total) * time.Microsecond
		defer func() { *last = total }()
		return new(float64(min(1000*(total-*last)/max(span, 1), 1000)) / 1000)
	}
	// Not every kernel keeps these.
	proc, _ := procfs.NewDefaultFS()
	cpu, _ := proc.PSIStatsForResource("cpu")
	disk, _ := proc.PSIStatsForResource("io")
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	own := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	sample := &evidence.HostSample{
		Seconds: rounded(span), CPUPressure: share(cpu.Some, &h.cpu), IOPressure: share(disk.Full, &h.io),
		OwnCPUSeconds: rounded(own - h.own), OwnMiB: usage.Maxrss >> 10,
	}
	h.at, h.own = now, own
	return evidence.Event{Source: evidence.FromHost, Message: "pressure", Host: sample}
}
