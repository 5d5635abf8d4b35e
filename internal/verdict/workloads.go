package verdict

import (
	"errors"
	"fmt"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func workloadsReady(s saved) (string, error) {
	var names []string
	for _, workload := range s.after.Workloads {
		names = append(names, workload.Name)
	}
	return "ready: " + strings.Join(names, ", "), Ready(s.after.Workloads)
}

// Ready names the workloads that are not, or else one that could not be seen.
func Ready(workloads []evidence.Workload) (unseen error) {
	var unready []string
	for _, workload := range workloads {
		if workload.Unready != "" {
			unready = append(unready, workload.Name+" is not ready: "+workload.Unready)
		} else if workload.Error != "" {
			unseen = fmt.Errorf("%w: %s: %s", ErrUnseen, workload.Name, workload.Error)
		}
	}
	if len(unready) > 0 {
		return errors.New(strings.Join(unready, "; "))
	}
	return unseen
}

// unready is the finding of an arm that ended because what it had arranged did not become ready.
func unready(s saved) Check {
	return Check{
		Kind: invariantKind, Name: scenario.WorkloadsReady, Status: Failed, Detail: s.record.Unready,
		Evidence: s.pointInto(evidence.RecordFile, `"unready"`),
	}
}
