package explore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/diagnose"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/input"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// Options choose the trials of an exploration.
type Options struct {
	Seed  uint64
	Shard nightly.Shard
	// Faults, unless it is empty, and At, unless it is nil, leave out the other faults and moments.
	Faults []string
	At     *regexp.Regexp
	// NoFault runs each trial without its fault, so that any finding is a false alarm.
	NoFault bool
}

// Search is an exploration that can be run.
type Search struct {
	Exploration
	options Options
	plan    scenario.Plan
	// pending are the trials that have not begun, and begun names the confirmations that have.
	pending []Tried
	begun   map[string]bool
	// wanted is how many trials there will have been, which the user may keep below Planned.
	wanted int
}

// rules goes up when the end state gets other items, or findings other fingerprints. Trials that were judged by other
// rules are then neither resumed nor merged with these, where each new item would pass for a difference.
const rules = 3

// New has no directory yet.
func New(plan scenario.Plan, options Options) (*Search, error) {
	for _, name := range options.Faults {
		if err := scenario.Known("fault", name, namesOf(faultsOn(plan.Cluster))); err != nil {
			return nil, err
		}
	}
	sound, err := plan.Sound()
	if err != nil {
		return nil, err
	}
	// The files that it names may change while its own does not. Its secrets may be drawn anew for each run.
	read, err := input.Unrendered(sound)
	// Shards may have them at other paths.
	read.Dir, read.Source, read.Binaries = "", plan.Source, slices.Clone(read.Binaries)
	for i := range read.Binaries {
		read.Binaries[i].Path = ""
	}
	content, encodeErr := json.Marshal(read)
	if err := errors.Join(err, encodeErr); err != nil {
		return nil, err
	}
	return &Search{options: options, plan: sound, begun: map[string]bool{}, Exploration: Exploration{
		FormatVersion: artifacts.FormatVersion, Kind: kindName, Name: plan.ID(), Seed: options.Seed, Shards: []nightly.Shard{options.Shard},
		ID:      cache.Key(string(content), fmt.Sprint(rules, options.Seed, options.Faults, options.At, options.NoFault, options.Shard.Count)),
		NoFault: options.NoFault, Builds: flagsOf(sound.Binaries), Findings: []Finding{}, Tried: []Tried{},
	}}, nil
}

func flagsOf(binaries []release.Binary) (flags []string) {
	for _, b := range binaries {
		// The command is pasted in another directory. Without a working one, the build could not have been read.
		where, _ := filepath.Abs(cmp.Or(b.From, b.Path))
		flags = append(flags, scenario.Either(b.From == "", fmt.Sprintf("--binary=%s@%s=%s", b.Name, b.Release, where), scenario.Either(b.IsManager(), "--cluster-api-dir=", "--kubernetes-dir=")+where))
	}
	return slices.Compact(flags)
}

// Plan is the operation without a fault. Every trial needs what it needs.
func (s *Search) Plan() scenario.Plan { return s.plan }

// Resume goes on from an earlier exploration if that is the same as this one and has work left, and reports whether it
// does. What its host spoiled is tried again.
func (s *Search) Resume(earlier Exploration) bool {
	if earlier.ID != s.ID || earlier.Merged || !slices.Equal(earlier.Shards, s.Shards) || earlier.Sound == nil {
		return false
	}
	earlier.Tried = slices.DeleteFunc(earlier.Tried, func(t Tried) bool { return t.Outcome == Environment })
	left := len(earlier.Tried) < earlier.Planned
	for i, f := range earlier.Findings {
		earlier.Findings[i].Confirmations = slices.DeleteFunc(f.Confirmations, func(c Confirmation) bool { return c.Verdict == verdict.Environment })
		left = left || !earlier.NoFault && len(earlier.Findings[i].Confirmations) < len(confirmations)
	}
	if left {
		earlier.Builds = s.Builds
		s.Exploration = earlier
	}
	return left
}

// Lab is what runs an exploration's arms, and shows how it goes.
type Lab struct {
	// Try runs one arm into a directory. It calls admitted once that has room, and the next may ask.
	Try func(ctx context.Context, plan scenario.Plan, arm string, dir artifacts.Dir, admitted func()) artifacts.Result
	// Changed follows each change, once that is saved.
	Changed func(Exploration) error
	Printf  func(format string, args ...any)
	// Budget is the time for trials and confirmations. Trials, unless it is zero, is the most that may have ended.
	Budget time.Duration
	Trials int
	// Unconfirmed leaves findings so, and spends the budget on trials alone.
	Unconfirmed bool
}

// Run goes on until no work is left, the budget is spent or ctx ends. Its error is for what could not be saved.
func (s *Search) Run(ctx context.Context, lab Lab) error {
	if s.Sound == nil {
		if err := s.runSoundly(ctx, lab); err != nil {
			s.Problem = err.Error()
			return s.save(lab)
		}
	}
	s.planTrials(lab.Trials)
	s.wanted = len(s.Tried) + len(s.pending)
	lab.Printf("explore: %s and %s, %d run so far", scenario.Plural(int64(len(s.Sound.Moments)), "moment"), scenario.Plural(int64(s.Planned), "trial"), len(s.Tried))
	if s.Planned == 0 {
		s.Problem = "no trial fits: see the moments in " + File + ", and ask for other faults or moments"
	}
	if err := s.save(lab); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lab.Budget)
	defer cancel()
	return s.dispatch(ctx, lab, func() (*job, error) { return s.next(context.WithoutCancel(ctx), lab) })
}

func (s *Search) save(lab Lab) error {
	s.count()
	if err := s.Save(); err != nil {
		return err
	}
	return lab.Changed(s.Exploration)
}

// FirstSoundRun is the directory of the first run without a fault.
const FirstSoundRun = "sound-1"

// runSoundly runs the operation twice, since what differs between two sound runs cannot be held against a trial.
func (s *Search) runSoundly(ctx context.Context, lab Lab) error {
	lab.Printf("explore: two runs without a fault, to record the moments")
	var records []evidence.Record
	names := []string{FirstSoundRun, "sound-2"}
	err := s.dispatch(ctx, lab, func() (*job, error) {
		if len(names) == 0 {
			return nil, nil
		}
		name := names[0]
		names = names[1:]
		return &job{plan: s.plan, arm: evidence.Rehearsal, dir: name, ended: func(result artifacts.Result) error {
			arm := result.Tested()
			record, err := readRecord(os.DirFS(result.Dir), arm.Name)
			switch {
			case arm.Verdict != verdict.Held:
				return fmt.Errorf("without a fault it ended as %s, so there is nothing to compare with: %s (%s)", arm.Verdict, firstLine(arm.Reason), result.Dir)
			case err != nil:
				return err
			case record.EndState == nil || record.EndState.Error != "":
				return fmt.Errorf("the end state of a run without a fault could not be seen (%s)", result.Dir)
			case slices.ContainsFunc(record.Steps, func(step evidence.Step) bool { return len(step.Failures) > 0 }):
				return fmt.Errorf("without a fault, kubeadm succeeded only when it was run again; a timer may be too short for this host (%s)", result.Dir)
			}
			records = append(records, record)
			return nil
		}}, nil
	})
	if err != nil {
		return err
	} else if len(records) < 2 {
		return errors.New("it was interrupted before its first trial")
	}
	s.Sound = agreed(records[0], records[1])
	return nil
}

// podsDir has the kubelet's files, by the pods' UIDs. Two clusters share those only if they share a snapshot.
const podsDir = "/var/lib/kubelet/pods/"

func agreed(first, second evidence.Record) *Sound {
	sound := &Sound{EndState: map[string]string{}}
	for _, moment := range first.Moments {
		if slices.ContainsFunc(second.Moments, moment.Is) && !strings.Contains(moment.Name, podsDir) {
			sound.Moments = append(sound.Moments, moment)
		}
	}
	for _, moment := range slices.Concat(first.Moments, second.Moments) {
		if !slices.ContainsFunc(sound.Moments, moment.Is) {
			sound.Varying = append(sound.Varying, moment.String())
		}
	}
	both := maps.Clone(first.EndState.Value)
	maps.Copy(both, second.EndState.Value)
	for _, item := range slices.Sorted(maps.Keys(both)) {
		if first.EndState.Value[item] == second.EndState.Value[item] {
			sound.EndState[item] = both[item]
		} else {
			sound.Varying = append(sound.Varying, item)
		}
	}
	return sound
}

func (s *Search) planTrials(most int) {
	o := s.options
	all := order(s.Sound.Moments, s.plan.Cluster, func(t Trial) bool {
		return t.suits(s.plan) && (len(o.Faults) == 0 || slices.Contains(o.Faults, t.Fault)) && (o.At == nil || o.At.MatchString(t.Moment.String()))
	}, o.Seed)
	done, planned := map[string]bool{}, map[evidence.Moment][]string{}
	for _, tried := range s.Tried {
		done[tried.key()] = true
	}
	s.Planned = 0
	for i, trial := range all {
		if !slices.Contains(planned[trial.Moment], trial.Fault) {
			planned[trial.Moment] = append(planned[trial.Moment], trial.Fault)
		}
		if !trial.isIn(o.Shard) {
			continue
		}
		if s.Planned++; !done[trial.key()] && (most == 0 || len(s.Tried)+len(s.pending) < most) {
			s.pending = append(s.pending, Tried{Number: i + 1, Trial: trial, Result: fmt.Sprintf("trials/%04d", i+1)})
		}
	}
	s.Sound.Faults = nil
	for _, moment := range s.Sound.Moments {
		s.Sound.Faults = append(s.Sound.Faults, planned[moment])
	}
}

// next puts the confirmations of what has been found before more trials.
func (s *Search) next(ctx context.Context, lab Lab) (*job, error) {
	for i, finding := range s.Findings {
		for _, name := range confirmations {
			dir := path.Join("confirmations", finding.ID+"-"+name)
			if s.NoFault || lab.Unconfirmed || s.begun[dir] || slices.ContainsFunc(finding.Confirmations, func(c Confirmation) bool { return c.Name == name }) {
				continue
			}
			s.begun[dir] = true
			plan, err := s.scenarioOf(finding)
			return &job{plan: plan, arm: scenario.Either(name == evidence.Control, name, evidence.Fault), dir: dir, ended: func(result artifacts.Result) error {
				s.Findings[i].Confirmations = append(s.Findings[i].Confirmations, Confirmation{name, result.Lead().Verdict, dir})
				lab.Printf("finding %s, %s: %s", finding.ID, name, result.Lead().Verdict)
				return s.save(lab)
			}}, err
		}
	}
	if len(s.pending) == 0 {
		return nil, nil
	}
	tried := s.pending[0]
	s.pending = s.pending[1:]
	plan, err := scenario.Incident{
		Name: s.plan.Scenario, Summary: fmt.Sprintf("Trial %d of an exploration: %s.", tried.Number, tried.Trial), Expect: string(verdict.NotReproduced),
		Fault: tried.steps(s.Sound.Moments, s.plan.Cluster), Signature: []string{fmt.Sprintf("step: {id: %s, fails: true}", tried.Moment.Step)},
	}.With(s.plan)
	return &job{plan: plan, arm: scenario.Either(s.NoFault, evidence.Control, evidence.Fault), dir: tried.Result, ended: func(result artifacts.Result) error {
		var symptom *Symptom
		tried.Outcome, tried.Reason, symptom = judge(plan, os.DirFS(result.Dir), result.Lead().Arm, tried.Trial, *s.Sound)
		lab.Printf("trial %d, %s%s: %s: %.300s", tried.Number, scenario.Either(s.NoFault, "without ", ""), tried.Trial, tried.Outcome, artifacts.Printable(firstLine(tried.Reason)))
		var err error
		if symptom != nil {
			tried.Finding, err = s.group(ctx, *symptom, tried)
		}
		s.Tried = append(s.Tried, tried)
		return errors.Join(err, s.save(lab))
	}}, err
}

// group returns the id of the finding that has a symptom. It writes the scenario of a new one.
func (s *Search) group(ctx context.Context, symptom Symptom, tried Tried) (string, error) {
	id := cache.Key(symptom.Violates, symptom.essence)[:8]
	if slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.ID == id }) {
		return id, nil
	}
	dir := path.Join(findingsDir, id)
	finding := Finding{ID: id, Scenario: path.Join(dir, artifacts.ScenarioFile), Symptom: symptom, First: tried.Trial, After: len(s.Tried) + 1, Confirmations: []Confirmation{}}
	// The finding stands without it.
	finding.Resembles, _ = diagnose.Resembles(ctx, filepath.Join(s.Dir, tried.Result))
	s.Findings = append(s.Findings, finding)
	plan, err := s.scenarioOf(finding)
	if err == nil {
		_, err = artifacts.Dir(s.Dir).Sub(dir).WriteScenario(plan)
	}
	return id, err
}

func (s *Search) scenarioOf(f Finding) (scenario.Plan, error) {
	return scenario.Incident{
		Name: "finding-" + f.ID, Summary: fmt.Sprintf("With %s, %s", f.First, artifacts.Printable(f.Summary)), Expect: string(verdict.Reproduced),
		Fault: f.First.steps(s.Sound.Moments, s.plan.Cluster), Signature: f.Signature, NoRetries: f.Violates == RepeatsSafely,
	}.With(s.plan)
}
