package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// In canaries.yaml each @NAME@ is a secret of its own, and @NAME/b64@ is that in base64.
var canaryPlace = regexp.MustCompile(`@(\w+)(/b64)?@`)

// disguise changes how a tree looks, and not what it says.
type disguise struct {
	*rand.Rand
	canary  func(name string) string
	anchors map[string]*yaml.Node
}

func (d disguise) apply(node *yaml.Node, flow bool) {
	if node.Kind == yaml.ScalarNode {
		if node.Tag == "!!str" && !strings.Contains(node.Value, "\n") {
			node.Style = []yaml.Style{0, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle}[d.IntN(3)]
		}
		return
	}
	if node.Style = 0; node.Kind != yaml.DocumentNode && d.IntN(5) == 0 {
		node.Style, flow = yaml.FlowStyle, true
	}
	for i, inner := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if !flow && d.IntN(6) == 0 {
				inner.HeadComment = "login: " + d.canary("comment")
			}
			continue
		}
		if first := d.anchors[inner.Value]; first != nil && d.IntN(2) == 0 {
			node.Content[i] = &yaml.Node{Kind: yaml.AliasNode, Alias: first, Value: first.Anchor}
			continue
		}
		if d.apply(inner, flow); inner.Kind == yaml.ScalarNode && strings.Contains(inner.Value, "canary") {
			inner.Anchor, d.anchors[inner.Value] = fmt.Sprint("a", d.Uint32()), inner
			if !flow && inner.Style != yaml.LiteralStyle && d.IntN(3) == 0 {
				inner.LineComment = "was " + d.canary("comment")
			}
		}
	}
}

// canaryScenario returns a file with a canary in each place, and the canaries by name.
func canaryScenario(t *testing.T, seed uint64) ([]byte, map[string]string) {
	random, canaries := rand.New(rand.NewPCG(seed, 0)), map[string]string{}
	canary := func(name string) string {
		if canaries[name] == "" {
			canaries[name] = fmt.Sprintf("canary-%cq%06d", 'A'+random.IntN(26), random.IntN(1e6))
		}
		return canaries[name]
	}
	canaries["token"] = fmt.Sprintf("canary.%016x", random.Uint64())
	template, err := os.ReadFile("testdata/canaries.yaml")
	if err != nil {
		t.Fatal(err)
	}
	text := canaryPlace.ReplaceAllStringFunc(string(template), func(place string) string {
		groups := canaryPlace.FindStringSubmatch(place)
		if groups[2] != "" {
			return base64.StdEncoding.EncodeToString([]byte(canary(groups[1])))
		}
		return canary(groups[1])
	})
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		t.Fatal(err)
	}
	disguise{random, canary, map[string]*yaml.Node{}}.apply(&root, false)
	file, err := yaml.Marshal(&root)
	switch seed % 4 {
	case 1:
		file = append([]byte("\ufeff"), bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n"))...)
	case 2:
		file, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(file)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("RELAPSE_TEST_SECRET", canary("environment"))
	return file, canaries
}

// leaks looks for the canaries in any encoding that a file may have.
func leaks(content []byte, canaries map[string]string) (names []string) {
	content = bytes.ReplaceAll(content, []byte{0}, nil)
	for name, canary := range canaries {
		if bytes.Contains(content, []byte(canary)) || bytes.Contains(content, []byte(base64.RawStdEncoding.EncodeToString([]byte(canary))[:16])) {
			names = append(names, name)
		}
	}
	return names
}

func checkNoFileLeaks(t *testing.T, dir string, canaries map[string]string) (files int) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if packed, notPacked := gzip.NewReader(bytes.NewReader(content)); notPacked == nil {
			content, err = io.ReadAll(packed)
		}
		if files++; leaks(content, canaries) != nil {
			t.Errorf("%s has %v", path, leaks(content, canaries))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestNoCanaryOfAScenarioComesOutAndItIsJudgedTheSame(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Cleanup(redact.Forget)
			dir, path := bareHost(t), filepath.Join(t.TempDir(), "canaries.yaml")
			file, canaries := canaryScenario(t, seed)
			if err := os.WriteFile(path, file, 0o600); err != nil {
				t.Fatal(err)
			}
			for _, command := range []struct {
				args string
				code int
			}{{"validate " + path, 0}, {"explain " + path + "@all", 0}, {"run " + path + "@all", 3}, {"check " + dir, 3}, {"check --scenario " + path + " " + dir, 3}, {"report " + dir, 0}, {"bundle " + dir, 0}} {
				// Each is a process of its own, which knows only what it reads.
				redact.Forget()
				if code, out := relapse(t.Context(), strings.Fields(command.args)...); code != command.code || leaks([]byte(out), canaries) != nil {
					t.Fatalf("relapse %s exits with %d, and prints %v:\n%s", command.args, code, leaks([]byte(out), canaries), out)
				}
			}
			if files := checkNoFileLeaks(t, dir, canaries); files < 12 {
				t.Errorf("only %d files were written", files)
			}
			checkJudgedTheSame(t, path, dir, canaries)
		})
	}
}

// checkJudgedTheSame saves a made-up fault arm in which the trigger prints every canary, and judges it by the saved
// scenario. That has to agree with the user's file on the same evidence in the clear.
func checkJudgedTheSame(t *testing.T, path, dir string, canaries map[string]string) {
	s, err := scenario.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := s.Plans[0].WithSecrets()
	if err != nil {
		t.Fatal(err)
	}
	results, _ := filepath.Glob(filepath.Join(dir, "*", "canaries"))
	saved, err := runs.Open(results[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	delete(canaries, "comment")
	for _, printed := range []struct {
		login string
		want  verdict.Verdict
	}{{canaries["stringData"], verdict.Reproduced}, {canaries["env"], verdict.FailedDifferently}} {
		log := fmt.Sprintf("kubeadm join a --token %s --discovery\nlogin %s refused\nmigrate --password %s\nsaw %s\n", canaries["token"], printed.login, canaries["pattern"], canaries["environment"])
		for _, canary := range canaries {
			log += canary + " " + base64.StdEncoding.EncodeToString([]byte("user:"+canary)) + "\n"
		}
		record := evidence.Record{Arm: evidence.Fault}
		for _, step := range plan.Fault {
			record.Steps = append(record.Steps, evidence.Step{Number: step.Number, Description: step.Does()})
		}
		const logFile = "steps/20-look.log"
		record.Steps = append(record.Steps, evidence.Step{Number: plan.Trigger[0].Number, ID: "look", Section: evidence.InTrigger, Log: logFile, Error: log, Start: time.Unix(1, 0)})
		inClear, _ := json.Marshal(record)
		want := verdict.Judge(plan, fstest.MapFS{"fault/" + evidence.RecordFile: {Data: inClear}, "fault/" + logFile: {Data: []byte(log)}}, evidence.Fault)

		result := t.TempDir()
		arm := artifacts.Evidence{Dir: artifacts.Dir(result).Sub(evidence.Fault), Matcher: verdict.NewMatcher(plan)}
		for _, err := range []error{arm.CopyLog(logFile, strings.NewReader(log)), arm.WriteJSON(evidence.RecordFile, record), arm.WriteJSON(evidence.MatchesFile, arm.Matcher.Matches())} {
			if err != nil {
				t.Fatal(err)
			}
		}
		checkNoFileLeaks(t, result, canaries)
		got := verdict.Judge(saved.Plan, os.DirFS(result), evidence.Fault)
		same := func(a, b verdict.Check) bool { return a.Status == b.Status && a.Evidence == b.Evidence }
		if want.Verdict != printed.want || got.Verdict != want.Verdict || !slices.EqualFunc(got.Checks, want.Checks, same) {
			t.Errorf("saved it is %s (%s), and in the clear %s (%s); want %s", got.Verdict, got.Reason, want.Verdict, want.Reason, printed.want)
		}
	}
}

func TestAMistakeIsReportedWithoutTheSecretBesideIt(t *testing.T) {
	t.Cleanup(redact.Forget)
	path := filepath.Join(t.TempDir(), "wrong.yaml")
	const file = "secrets: {DB: canary-Vq7x2}\narrange:\n  - command: migrate --db-password canary-Zp3k9\n"
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	if code, out := relapse(t.Context(), "validate", path); code != 2 || strings.Contains(out, "canary") || !strings.Contains(out, "{env: NAME}") {
		t.Errorf("exit code %d:\n%s", code, out)
	}
}

func TestASavedScenarioWithAMaskIsNotRun(t *testing.T) {
	bareHost(t)
	path := filepath.Join(t.TempDir(), "saved.yaml")
	const file = `{apiVersion: relapse/v1, kind: Scenario, name: saved, summary: A copy., fidelity: stand-in, cluster: {kubernetes: v1.33.4},
  fault: [{writeFile: {node: cp-0, path: /a, content: '[redacted]'}}], trigger: [{id: a, drain: {node: cp-0}}], signature: [{step: {id: a, fails: true}}]}`
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	if code, out := relapse(t.Context(), "run", path); code != 2 || !strings.Contains(out, "line 2: content has [redacted]") {
		t.Errorf("exit code %d:\n%s", code, out)
	}
}
