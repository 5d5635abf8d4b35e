package steps

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/scenario"
)

func TestSetFileModeIsReadAsItIsWritten(t *testing.T) {
	for text, want := range map[string]string{`"0644"`: "0644", "0644": "0644", "644": "644", "000": "000"} {
		if got := parsed(t, "setFileMode: {node: cp-0, path: /a, mode: "+text+"}").Action; got != (SetFileMode{"cp-0", "/a", want}) {
			t.Errorf("%s: got %+v", text, got)
		}
	}
	for _, text := range []string{"a-x", "888", "64", "00644"} {
		_, err := scenario.Parse("s.yaml", sampleWith(t, "uncordon: {node: cp-0}", "setFileMode: {node: cp-0, path: /a, mode: "+text+"}"))
		if err == nil || !strings.Contains(err.Error(), "octal digits") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestSetFileModeAndItsShellChangeAndRestore(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	file, link, sub := filepath.Join(dir, "a $(b); 'c'"), filepath.Join(dir, "link"), filepath.Join(dir, "sub")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(file, nil, 0o755))
	must(os.Symlink(file, link))
	must(os.Mkdir(sub, 0o755))
	must(os.Chmod(sub, 0o755|fs.ModeSetgid))
	for _, path := range []string{file, link, sub} {
		info, err := os.Stat(path)
		must(err)
		before, changed := info.Mode(), info.Mode().Type()|0o640
		has := func(want fs.FileMode) {
			t.Helper()
			info, err := os.Stat(path)
			must(err)
			if info.Mode() != want {
				t.Errorf("%s is %s, want %s", path, info.Mode(), want)
			}
		}
		step := SetFileMode{"cp-0", path, "640"}
		fault := step.fault(onThisMachine(t))
		probes := func(injected bool) {
			t.Helper()
			_, there := fault.Confirm(ctx)
			_, gone := fault.ConfirmHealed(ctx)
			if (there == nil) != injected || (gone == nil) == injected {
				t.Errorf("%s, injected %t: Confirm gives %v, ConfirmHealed %v", path, injected, there, gone)
			}
		}
		must(fault.Inject(ctx, io.Discard))
		has(changed)
		probes(true)
		must(fault.Heal(ctx, io.Discard))
		has(before)
		probes(false)

		commands := step.shell(&quoter{words: map[string]string{}})
		run := func(blocks []Block) {
			t.Helper()
			cmd := exec.CommandContext(ctx, "bash", "-euc", blocks[0].Text)
			cmd.Env = append(os.Environ(), "HOME="+dir)
			must(cmd.Run())
		}
		run(commands.Do)
		has(changed)
		run(commands.Undo)
		has(before)
	}
}

func TestSetFileModeRefusesWhatWouldChangeNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{file, file + "-missing"} {
		fault := SetFileMode{Path: path, Mode: "600"}.fault(onThisMachine(t))
		if fault.Inject(t.Context(), io.Discard) == nil {
			t.Errorf("%s: injected", path)
		}
		if err := fault.Heal(t.Context(), io.Discard); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}
