package manifests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func onlyAdvice(t *testing.T, dir string) Advice {
	t.Helper()
	advice := Advise(scan(t, dir))
	if len(advice) != 1 {
		t.Fatalf("advice = %v, want one", advice)
	}
	return advice[0]
}

func runCommand(t *testing.T, a Advice) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-c", a.Command)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", a.Command, err, out)
	}
}

func TestCommandMendsTheConflict(t *testing.T) {
	tests := []struct {
		name, content string
		keep          string
		others        []string
		blocksUpgrade bool
	}{
		{"kubeadm's file loses", etcdYAML, "etcd.yaml", []string{"etcd.yaml.bak", "etcd-old.yaml"}, true},
		{"kubeadm's file wins", etcdYAML, "etcd.yaml", []string{"etcd-old.yaml"}, false},
		{"no file is named for the pod", etcdYAML, "b", []string{"a"}, false},
		{"not kubeadm's pod", podYAML("kube-system", "kube-vip", "x"), "kube-vip.yaml", []string{"kube-vip.yaml~"}, false},
		{"not kubeadm's namespace", podYAML("", "etcd", "x"), "etcd.yaml", []string{"etcd.yaml~"}, false},
		{"awkward names", etcdYAML, "etcd.yaml", []string{"-f", "it's a copy", "$HOME *", "a\n'\\!\x1b[2J1", "z\u202e"}, true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			dir := manifestsDir(t, tt.content, append(tt.others, tt.keep)...)
			advice := onlyAdvice(t, dir)
			if advice.Keep != tt.keep || advice.BlocksUpgrade != tt.blocksUpgrade {
				t.Errorf("advice = %+v, want Keep %s and BlocksUpgrade %t", advice, tt.keep, tt.blocksUpgrade)
			}
			runCommand(t, advice)
			if after := scan(t, dir); len(after.Pods) != 1 || after.Pods[0].Winner.File != tt.keep || len(after.Conflicts()) > 0 {
				t.Errorf("after %s: %v", advice.Command, after)
			}
			for _, file := range tt.others {
				_, err := os.Stat(filepath.Join(dir+".duplicates", file))
				must(t, err)
			}
		})
	}
}

func TestCommandKeepsAnEarlierBackup(t *testing.T) {
	dir := manifestsDir(t, etcdYAML, "etcd.yaml")
	backups := map[string]string{}
	for _, suffix := range []string{".duplicates", ".duplicates-2"} {
		content := etcdYAML + "# " + suffix
		backups[filepath.Join(dir+suffix, "etcd.yaml.bak")] = content
		must(t, os.WriteFile(filepath.Join(dir, "etcd.yaml.bak"), []byte(content), 0o600))
		runCommand(t, onlyAdvice(t, dir))
	}
	for path, want := range backups {
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s = %q, %v; want %q", path, got, err, want)
		}
	}
}

func TestNoCommandBreaksTheKeptLink(t *testing.T) {
	outside := filepath.Join(manifestsDir(t, etcdYAML, "real"), "real")
	tests := []struct {
		name, target string
		wantCommand  bool
	}{
		{"to a duplicate", "copy", false},
		{"through a duplicate", "./hop", false},
		{"to a file elsewhere", outside, true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			dir := manifestsDir(t, etcdYAML, "copy")
			must(t, os.Symlink(outside, filepath.Join(dir, "hop")))
			must(t, os.Symlink(tt.target, filepath.Join(dir, "etcd.yaml")))
			if advice := onlyAdvice(t, dir); (advice.Command != "") != tt.wantCommand {
				t.Errorf("command = %q, want one: %t", advice.Command, tt.wantCommand)
			}
		})
	}
}

func TestTextEscapesControlCharacters(t *testing.T) {
	report := Resolve([]File{
		{"etcd.yaml", []byte(etcdYAML)},
		{"z\x1b[2J\r\xff", []byte(podYAML("kube-system", "etcd", `"x\e[1m"`))},
		{"notes\u009b\u202e", []byte("text")},
	})
	report.Dir = filepath.Join(t.TempDir(), "a\ab")
	for line := range strings.SplitSeq(Text(report, Advise(report)), "\n") {
		if line != "" && printable(line) != line {
			t.Errorf("unsafe line %q", line)
		}
	}
}
