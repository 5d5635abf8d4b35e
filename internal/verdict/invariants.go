package verdict

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

var (
	// ErrUnseen marks an invariant whose evidence is missing. That is neither a pass nor proof of harm.
	ErrUnseen = errors.New("could not look")
	// errUndecided marks one whose evidence is too costly to decide on.
	errUndecided = errors.New("could not decide")
)

// shownAt is a finding that one line of a timeline shows.
type shownAt struct {
	error
	entry entry
}

func (s shownAt) Unwrap() error { return s.error }

func errorAt(e entry, format string, args ...any) error {
	return shownAt{fmt.Errorf(format, args...), e}
}

// test says what shows that an invariant holds, or returns what shows that it does not. s.after has a control plane.
type test func(s saved) (string, error)

type invariant struct {
	holds test
	// mends is the part that waiting can make true, if there is one.
	mends test
	// file is its evidence, and key the part of that, unless a finding has a line of its own.
	file, key string
	// only picks the arms that it is about, unless that is all of them.
	only func(s saved) bool
}

func (i invariant) appliesTo(s saved) bool { return i.only == nil || i.only(s) }

func wasObserved(s saved) bool  { return s.record.Observed }
func isManaged(s saved) bool    { return s.plan.Cluster.Managed() }
func hasWorkloads(s saved) bool { return s.after != nil && len(s.after.Workloads) > 0 }

// InvariantKind is the kind of their checks.
const InvariantKind = "invariant"

var invariants = map[string]invariant{
	scenario.APIReady:          {holds: apiReady, mends: apiReady, file: evidence.AfterFile, key: "apiServer"},
	scenario.EtcdHealthy:       {holds: etcdHealthy, mends: etcdHealthy, file: evidence.AfterFile, key: "leader"},
	scenario.EtcdMembership:    {holds: etcdMembership, mends: etcdMembership, file: evidence.AfterFile, key: "members", only: wasObserved},
	scenario.EtcdConsistent:    {holds: etcdConsistent, mends: etcdConsistent, file: evidence.AfterFile, key: "hash", only: wasObserved},
	scenario.NoLostWrites:      {holds: noLostWrites, mends: noLostWrites, file: evidence.AfterFile, key: "writes"},
	scenario.Linearizable:      {holds: linearizable, file: evidence.TimelineFile, only: wasObserved},
	scenario.VersionsConverged: {holds: versionsConverged, mends: versionsConverged, file: evidence.AfterFile, key: "containers"},
	scenario.StaticPodsCurrent: {holds: staticPodsCurrent, mends: staticPodsCurrent, file: evidence.AfterFile, key: "manifests"},
	scenario.Stable:            {holds: stable, mends: calm, file: evidence.RecordFile, key: "rest"},
	scenario.LeadersRenewing:   {holds: leadersRenewing, mends: leadersRenewing, file: evidence.TimelineFile, only: wasObserved},
	scenario.Schedulable:       {holds: schedulable, file: evidence.RecordFile, key: "deployment"},
	scenario.DNSResolves:       {holds: dnsResolves, mends: dnsResolves, file: evidence.AfterFile, key: "dns"},
	scenario.MachinesConverged: {holds: machinesConverged, mends: machinesCurrent, file: evidence.AfterFile, key: "machines", only: isManaged},
	scenario.WorkloadsReady:    {holds: workloadsReady, mends: workloadsReady, file: evidence.AfterFile, key: "workloads", only: hasWorkloads},
	scenario.ServicesAnswer:    {holds: servicesAnswer, mends: servicesAnswer, file: evidence.TimelineFile, only: isRehearsal},
	scenario.EditsKept:         {holds: editsKept, file: evidence.TimelineFile, only: hasEdits},
}

func (t test) on(s saved) (string, error) {
	if s.after == nil || len(s.after.ControlPlanes()) == 0 {
		return "", fmt.Errorf("%w: the state of no control plane was saved", ErrUnseen)
	}
	return t(s)
}

func invariantChecks(s saved) []Check {
	var checks []Check
	for _, name := range scenario.Invariants() {
		if invariants[name].appliesTo(s) {
			checks = append(checks, invariantCheck(name, s))
		}
	}
	return checks
}

func invariantCheck(name string, s saved) Check {
	check := Check{Kind: InvariantKind, Name: name, Evidence: s.pointer(invariants[name].file)}
	if reason, waived := s.plan.Waived[name]; waived {
		check.Status, check.Detail = Waived, reason
		return check
	}
	detail, err := invariants[name].holds.on(s)
	switch {
	case err == nil:
		check.Status, check.Detail = Passed, detail
	case errors.Is(err, ErrUnseen):
		check.Status, check.Detail = NotChecked, err.Error()
	case errors.Is(err, errUndecided):
		check.Status, check.Detail = Unknown, err.Error()
	default:
		check.Status, check.Detail = Failed, err.Error()
	}
	if shown, ok := errors.AsType[shownAt](err); ok {
		check.Evidence = shown.entry.pointer()
	} else if invariant := invariants[name]; invariant.key != "" {
		check.Evidence = s.pointInto(invariant.file, append(nodeKeys(err, s), strconv.Quote(invariant.key))...)
	}
	return check
}

// nodeKeys leads to the part of a state that is about the node which a finding names.
func nodeKeys(finding error, s saved) []string {
	if finding == nil || s.after == nil {
		return nil
	}
	for _, node := range s.after.Nodes {
		if strings.Contains(finding.Error(), "on "+node.Name) {
			return []string{fmt.Sprintf(`"hostname": %q`, node.Hostname)}
		}
	}
	return nil
}

// Converged returns the first invariant that a saved arm does not yet meet and that waiting could mend, so that a
// runner knows when to stop waiting.
func Converged(plan scenario.Plan, files fs.FS, arm string) error {
	s, err := load(plan, files, arm)
	var fix *scenario.Fix
	if err == nil && arm == evidence.Fault && len(plan.Fixes) > 0 {
		err = s.loadTimelines()
		fix, _ = matchingFix(s)
	} else if err == nil {
		err = s.loadTimelines(evidence.FromWorkload, evidence.FromLeases, evidence.FromCRI, evidence.FromServices)
	}
	if err != nil {
		return fmt.Errorf("the evidence cannot be read: %w", err)
	}
	if fix != nil {
		plan.Waived = fix.WaivedWith(plan.Waived)
	}
	for _, name := range scenario.Invariants() {
		invariant := invariants[name]
		if _, waived := plan.Waived[name]; waived || invariant.mends == nil || !invariant.appliesTo(s) {
			continue
		}
		if _, err := invariant.mends.on(s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// gravest returns the first finding of harm, or else the first look that failed.
func gravest(findings ...error) error {
	var first error
	for _, err := range findings {
		if err != nil && !errors.Is(err, ErrUnseen) && !errors.Is(err, errUndecided) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}
