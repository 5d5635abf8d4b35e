package explore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// What a finding can violate, beside an invariant.
const (
	// Recovers is that the operation succeeds once the fault is healed and it is run again.
	Recovers = "recovers"
	// RepeatsSafely is that a request which kubeadm sends again does not fail for having worked the first time.
	RepeatsSafely = "repeats-safely"
	// SameEndState is that an operation which succeeds leaves what a sound one does.
	SameEndState = "same-end-state"
)

// Symptom is how a trial has failed.
type Symptom struct {
	Violates string `json:"violates" redact:"name"`
	Summary  string `json:"summary"`
	// Signature has the checks that find it again, each in YAML.
	Signature []string `json:"signature"`
	// essence is what it has in common with the same failure on another node, or at another file.
	essence string
}

// trialEvidence is what a trial's arm has saved.
type trialEvidence struct {
	plan   scenario.Plan
	files  fs.FS
	arm    verdict.Arm
	record evidence.Record
}

func (t trialEvidence) actor() string {
	return scenario.Either(t.plan.Cluster.Managed(), "the rollout", "kubeadm")
}

func readRecord(files fs.FS, arm string) (record evidence.Record, err error) {
	data, err := fs.ReadFile(files, path.Join(arm, evidence.RecordFile))
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	return record, err
}

// judge is a pure function of a trial's result directory. The symptom is nil unless something is Found.
func judge(plan scenario.Plan, files fs.FS, arm verdict.Arm, trial Trial, sound Sound) (Outcome, string, *Symptom) {
	t := trialEvidence{plan: plan, files: files, arm: arm}
	symptom := t.violated(scenario.SafetyInvariants())
	if symptom != nil {
		return Found, symptom.Summary, symptom
	} else if arm.Verdict == verdict.FaultDidNotTake {
		// A fault that took hold and could not be healed may have done harm, which then has to be looked into.
		if slices.ContainsFunc(arm.Checks, func(c verdict.Check) bool {
			return c.Status == verdict.Failed && c.Name == verdict.StepName(plan.Fault[len(plan.Fault)-1])
		}) && len(plan.Fault) > 1 {
			return Environment, "the fault could not be healed: " + arm.Reason, nil
		}
		return Missed, arm.Reason, nil
	} else if arm.Verdict.Void() {
		return Environment, arm.Reason, nil
	}
	var err error
	if t.record, err = readRecord(files, arm.Name); err != nil {
		return Environment, "the evidence cannot be read: " + err.Error(), nil
	}
	if t.record.Unpullable != "" {
		return Environment, t.record.Unpullable, nil
	}
	if symptom = cmp.Or(t.failedStep(), t.violated(scenario.Invariants()), t.gaveUp(trial)); symptom != nil {
		return Found, symptom.Summary, symptom
	}
	// What is left of these is trouble from before the fault.
	if arm.Verdict != verdict.NotReproduced && arm.Verdict != verdict.Held {
		return Environment, arm.Reason, nil
	}
	if state := t.record.EndState; state == nil || state.Error != "" {
		return Environment, "the end state could not be seen: " + cmp.Or(state, &evidence.Probe[map[string]string]{Error: "it was not saved"}).Error, nil
	}
	if symptom = sound.differs(t.actor(), t.record.EndState.Value); symptom != nil {
		return Found, symptom.Summary, symptom
	}
	failures := 0
	for _, step := range t.record.Steps {
		failures += len(step.Failures)
	}
	return Held, t.actor() + " succeeded" + scenario.Either(failures == 0, "", " after "+scenario.Plural(int64(failures), "failure")) + ", and the cluster is as after a sound run", nil
}

// firstViolated is nil if all of these invariants hold.
func firstViolated(arm verdict.Arm, names []string) *verdict.Check {
	for _, check := range arm.Checks {
		if check.Kind == verdict.InvariantKind && check.Status == verdict.Failed && slices.Contains(names, check.Name) {
			return &check
		}
	}
	return nil
}

func (t trialEvidence) violated(names []string) *Symptom {
	check := firstViolated(t.arm, names)
	if check == nil {
		return nil
	}
	symptom := &Symptom{check.Name, firstLine(check.Detail), []string{fmt.Sprintf("violated: {invariant: %s}", check.Name)}, essenceOf(firstLine(check.Detail))}
	if !slices.Contains(scenario.SafetyInvariants(), check.Name) {
		t.blameWreck(symptom, t.actor()+" succeeds, and ")
	}
	return symptom
}

func (t trialEvidence) failedStep() *Symptom {
	for _, step := range t.record.Steps {
		if step.Section != evidence.InTrigger || step.Error == "" {
			continue
		}
		lead := fmt.Sprintf("step %s fails after the fault is gone", step.ID)
		symptom := &Symptom{Recovers, lead + ": " + firstLine(step.Error), []string{fmt.Sprintf("step: {id: %s, fails: true}", step.ID)}, essenceOf(firstLine(step.Error))}
		if said := t.complaint(step, len(step.Failures)); !t.blameWreck(symptom, lead+", and ") && said != "" {
			return &Symptom{Recovers, lead + ": " + said, []string{failsWith(step.ID, said)}, essenceOf(said)}
		}
		return symptom
	}
	return nil
}

func failsWith(step, said string) string {
	return fmt.Sprintf("step: {id: %s, fails: true, output: %s}", step, quoted(patternOf(said)+afterCause))
}

// afterCause is the end of kubeadm's error, or the start of those that its rollback has added. A signature needs it,
// since another error may begin with the whole of this one.
const afterCause = `(?:\]?\s*$|, rename )`

var (
	// rolledBack leaves out the 40 words that kubeadm puts before every cause of a rollback.
	rolledBack = regexp.MustCompile(`Errors faced: \[?(.+?)` + afterCause)
	// lastWords are where a chain of errors has its cause.
	lastWords = regexp.MustCompile(fmt.Sprintf(`(?:\S+\s+){0,%d}\S+$`, mostWords-1))
	// kubeadmError is a line in which kubeadm says why it fails.
	kubeadmError = regexp.MustCompile(`^\s*\[ERROR |^error[: ]|\bFATAL: `)
	// checksFailed only points to the lines of the checks, which come before it or after it by kubeadm's release.
	checksFailed = regexp.MustCompile(`(preflight checks failed|Some fatal errors occurred:)$`)
)

// complaint is empty unless an attempt at the step, counted from 0, has failed by kubeadm's exit, and that has said why.
func (t trialEvidence) complaint(step evidence.Step, attempt int) (said string) {
	ends := slices.Concat([]int{0}, step.RetriedAt, []int{math.MaxInt})
	if !strings.HasPrefix(slices.Concat(step.Failures, []string{step.Error})[attempt], "exit status") || attempt+1 >= len(ends) || !t.plan.StepWithID(step.ID).HasMoments() {
		return ""
	}
	// Without its log, the symptom is the step's error alone.
	_ = logs.EachLine(t.files, path.Join(t.arm.Name, step.Log), func(number int, line []byte, _ bool) error {
		if ends[attempt] < number && number <= ends[attempt+1] && kubeadmError.Match(line) && !checksFailed.Match(line) {
			said = strings.TrimSpace(string(line))
		}
		return nil
	})
	if cause := rolledBack.FindStringSubmatch(said); cause != nil {
		said = cause[1]
	}
	return lastWords.FindString(said)
}

// etcdCause is the part of etcd's last line that says why. The error tells more than the message before it.
var etcdCause = regexp.MustCompile(`.*"(?:msg|error)":"((?:[^"\\]|\\.)*)"`)

// blameWreck makes a symptom about a program that is down, which all else follows from, and reports whether there is one.
func (t trialEvidence) blameWreck(symptom *Symptom, lead string) bool {
	wreck := verdict.WreckOf(t.plan, t.files, t.arm.Name, t.halfway())
	if wreck == nil {
		return false
	}
	program := cmp.Or(wreck.Container, wreck.Service)
	if wreck.Words == "" {
		symptom.Summary, symptom.essence = fmt.Sprintf("%s%s on %s has no manifest", lead, program, wreck.Node), "no manifest"
		file := fmt.Sprintf("node: %s, path: %s", wreck.Node, clusters.Manifests)
		if _, err := fs.Stat(t.files, path.Join(t.arm.Name, "nodes", wreck.Node, "manifests", program+".yaml")); err != nil {
			symptom.Signature = append(symptom.Signature, fmt.Sprintf("file: {%s/%s.yaml, exists: false}", file, program))
		} else {
			symptom.Summary, symptom.essence = fmt.Sprintf("%sthe manifest of %s on %s has no pod", lead, program, wreck.Node), "no pod"
		}
		return true
	}
	if cause := etcdCause.FindStringSubmatch(wreck.Words); cause != nil {
		wreck.Words = cause[1]
	}
	symptom.Summary, symptom.essence = fmt.Sprintf("%s%s on %s does not start: %.300s", lead, program, wreck.Node, wreck.Words), essenceOf(wreck.Words)
	symptom.Signature = append(symptom.Signature, fmt.Sprintf("log: {node: %s, %s: %s, matches: %s}",
		wreck.Node, scenario.Either(wreck.Service == "", "container", "service"), program, quoted(patternOf(wreck.Words))))
	return true
}

// halfway is the node of a join or a reset that has failed, if there is one.
func (t trialEvidence) halfway() string {
	for _, step := range t.record.Steps {
		at := slices.IndexFunc(t.record.Moments, func(m evidence.Moment) bool { return m.Step == step.ID })
		if step.Error != "" && at >= 0 && slices.Contains([]string{"join", "reset"}, t.plan.StepWithID(step.ID).Kind) {
			return t.record.Moments[at].Node
		}
	}
	return ""
}

// gaveUp finds a kubeadm that meant to outlive a lost reply, as it sent the request again, and failed of the refusal.
func (t trialEvidence) gaveUp(trial Trial) *Symptom {
	moments := slices.DeleteFunc(slices.Clone(t.record.Moments), func(m evidence.Moment) bool { return m.Verb() == "start" })
	at := slices.IndexFunc(moments, trial.Moment.Is)
	ran := slices.IndexFunc(t.record.Steps, func(step evidence.Step) bool { return step.ID == trial.Moment.Step && len(step.Failures) > 0 })
	if trial.Fault != "loseReply" || at < 0 || ran < 0 || at+2 >= len(moments) {
		return nil
	}
	if again := moments[at+1]; again.Name != trial.Moment.Name || !again.Refused || moments[at+2].Name != evidence.Exit {
		return nil
	}
	said := cmp.Or(t.complaint(t.record.Steps[ran], 0), "error")
	return &Symptom{RepeatsSafely, fmt.Sprintf("kubeadm sends %s again after its reply is lost, and fails: %s", trial.Moment.Name, said),
		[]string{failsWith(trial.Moment.Step, said)}, essenceOf(said)}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// varying is a word that may differ in the next run: one with a number, a cluster's name or a secret.
var varying = regexp.MustCompile(`\d|relapse-|` + regexp.QuoteMeta(redact.Mask))

const mostWords = 30

// patternOf matches a line, and its equals in other runs.
func patternOf(line string) string {
	words := strings.Fields(line)
	words = words[:min(len(words), mostWords)]
	for i, word := range words {
		words[i] = scenario.Either(varying.MatchString(word), `\S+`, regexp.QuoteMeta(word))
	}
	return strings.Join(words, scenario.Either(strings.Contains(line, "  ") || strings.Contains(line, "\t"), `\s+`, " "))
}

// essenceOf also leaves out paths and the names of programs.
func essenceOf(line string) string {
	words := strings.Fields(line)
	return strings.Join(slices.DeleteFunc(words[:min(len(words), mostWords)], func(word string) bool {
		return varying.MatchString(word) || strings.Contains(word, "/") || strings.Contains(word, "kube-")
	}), " ")
}
