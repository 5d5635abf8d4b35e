package bundle

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

// scriptOf is the script of some fault steps, given in YAML.
func scriptOf(t *testing.T, older bool, faults string, args ...any) (string, bool) {
	t.Helper()
	s, err := scenario.Parse("test", fmt.Appendf(nil, `{apiVersion: relapse/v1, kind: Scenario, name: a, summary: a, fidelity: aftermath, cluster: {kubernetes: v1.33.4},
fault: [`+faults+`], trigger: [observe: {for: 1s}], signature: [runningImage: {node: cp-0, container: etcd, unchanged: true}]}`, args...))
	if err != nil {
		t.Fatal(err)
	}
	return newRecipe(s.Plans[0], steps.Masks{Older: older}).script()
}

// onFile runs shell in a directory whose file f has some content, and returns what f has afterwards. kubectl apply adds to it.
func onFile(t *testing.T, dir, content, script string, env ...string) (after, out string, err error) {
	t.Helper()
	file := filepath.Join(dir, "f")
	if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-c", "test() { :; }; sleep() { :; }; kubectl() { [ $1 != apply ] || cat >>f; }\n"+script)
	cmd.Dir, cmd.Env, cmd.Stdin = dir, append(os.Environ(), append(env, "HOME="+dir)...), strings.NewReader("typed")
	printed, err := cmd.CombinedOutput()
	data, readErr := os.ReadFile(file)
	if readErr != nil {
		t.Fatal(readErr)
	}
	return string(data), string(printed), err
}

func TestTheShellOfEditFileReplacesWhatGoDoes(t *testing.T) {
	dir := t.TempDir()
	const text, with = "a.b axb\vA\u212a é€x {,2}\n\nab\r\n$HOME @a\n", "<é$1\\n>"
	patterns := []string{`\Qa.b\E`, `a\sb|b\sA`, `\v`, `..x`, `\pL+`, `(?U)a.+b`, `x {,2}`, `\n^`, `(?i)ak`, `\S\b`, `[[:^alpha:]]$`, `\$HOME @a`, `absent`}
	pieces := []string{"a", "b", "é", ".", `\s`, `\S`, `\w`, `[^a]`, `\n`, "^", "$", `\b`, `\B`, `\z`, "*", "+", "?", "{2}", "{1,}", "|", "(", ")", "(a|ab)", "(?i)", "(?s)", "(?U)"}
	for random := rand.New(rand.NewPCG(17, 0)); len(patterns) < 150; {
		pattern := ""
		for range 1 + random.IntN(6) {
			pattern += pieces[random.IntN(len(pieces))]
		}
		if re, err := regexp.Compile("(?m)" + pattern); err == nil && !re.MatchString("") {
			patterns = append(patterns, pattern)
		}
	}
	inWords := 0
	for _, pattern := range patterns {
		script, ok := scriptOf(t, false, `editFile: {node: cp-0, path: %q, replace: %q, with: %q}`, filepath.Join(dir, "f"), pattern, with)
		if !ok {
			inWords++
			continue
		}
		// The step fails if it changes nothing.
		want := regexp.MustCompile("(?m)"+pattern).ReplaceAllLiteralString(text, with)
		if got, out, err := onFile(t, dir, text, script); got != want || (err != nil) != (want == text) {
			t.Errorf("%s gives %q, %v, %s, want %q", pattern, got, err, out, want)
		}
	}
	if inWords == 0 || inWords > len(patterns)/5 {
		t.Errorf("%d of %d patterns are given in words", inWords, len(patterns))
	}
}

func TestTheShellOfOtherStepsDoesWhatTheyDo(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "f")
	script := func(faults string) string {
		text, _ := scriptOf(t, false, strings.ReplaceAll(faults, "FILE", file))
		return text
	}
	for name, test := range map[string]struct {
		script, before, want string
		fails                bool
	}{
		"an edit of bytes":       {script(`editFile: {node: cp-0, path: FILE, replace: b, with: é}`), "\xffb", "\xffé", false},
		"a cut":                  {script(`damageFile: {node: cp-0, path: FILE, offset: 2, truncate: true}`), "abc", "ab", false},
		"a cut past the end":     {script(`damageFile: {node: cp-0, path: FILE, offset: 9, truncate: true}`), "abc", "abc", true},
		"damage past the end":    {script(`damageFile: {node: cp-0, path: FILE, offset: 9, length: 1}`), "abc", "abc", true},
		"a copy to a directory":  {"mkdir -p d\n" + script(`copyFile: {node: cp-0, from: FILE, to: `+dir+`/d}`), "abc", "abc", true},
		"a script's environment": {script(`command: {node: cp-0, run: 'cat; echo x', capture: SEEN, confirm: echo}, command: {node: cp-0, run: 'printenv SEEN >f; printenv CP_0', confirm: echo}`), "", "x\n", false},
	} {
		if got, out, err := onFile(t, dir, test.before, test.script); got != test.want || (err != nil) != test.fails {
			t.Errorf("%s gives %q, %v, %s, want %q, from:\n%s", name, got, err, out, test.want, test.script)
		}
	}
}

func TestTheScriptAsksForEachMaskedValueBeforeItDoesAnything(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "f")
	const secret = `apply: {objects: [{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {%s}}]}`
	for _, test := range []struct {
		older      bool
		step, want string
	}{
		{false, `writeFile: {node: cp-0, path: FILE, content: "a [redacted] REDACTED"}`, `a p"$w REDACTED`},
		{true, `writeFile: {node: cp-0, path: FILE, content: "a REDACTED"}`, `a p"$w`},
		{false, `command: {node: cp-0, run: "echo '[redacted]' >f", confirm: echo}`, "p\"$w\n"},
		{false, fmt.Sprintf(secret, `key: "[redacted]"`), `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"stringData":{"key":"p\u0022$w"}}` + "\n"},
		{true, fmt.Sprintf(secret, ""), "p\"$w\n"},
		// These are given in words.
		{false, `editFile: {node: cp-0, path: FILE, replace: 'a\[redacted\]', with: b}`, ""},
		{true, `editFile: {node: cp-0, path: FILE, replace: aREDACTED, with: b}`, ""},
		{true, `command: {node: cp-0, run: "echo '{kind: Secret, data: {}}' | kubectl apply -f -", confirm: echo}`, ""},
	} {
		script, ok := scriptOf(t, test.older, strings.ReplaceAll("editFile: {node: cp-0, path: FILE, replace: untouched, with: ''}, "+test.step, "FILE", file))
		if ok != (test.want != "") {
			t.Errorf("%s has the script %q", test.step, script)
		}
		if !ok {
			continue
		}
		if got, out, err := onFile(t, dir, "untouched", script); err == nil || got != "untouched" || !strings.Contains(out, "SECRET_2_1: a secret of step 2 was masked") {
			t.Errorf("without its value, %s gives %q, %v, %s", test.step, got, err, out)
		}
		if got, out, err := onFile(t, dir, "untouched", script, `SECRET_2_1=p"$w`); err != nil || got != test.want {
			t.Errorf("%s gives %q, %v, %s, want %q", test.step, got, err, out, test.want)
		}
	}
}
