package manifests

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// manifestsDir makes a directory, alone in its parent, with the same content in each file.
func manifestsDir(t *testing.T, content string, files ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "manifests [1]")
	must(t, os.Mkdir(dir, 0o700))
	for _, file := range files {
		must(t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
	}
	return dir
}

func scan(t *testing.T, dir string) Report {
	t.Helper()
	report, err := Scan(dir)
	must(t, err)
	return report
}

func TestScanBesideEtcdYAML(t *testing.T) {
	copied := func(path string) error { return os.WriteFile(path, []byte(etcdYAML), 0o600) }
	linkTo := func(target string) func(string) error {
		return func(path string) error { return os.Symlink(target, path) }
	}
	tests := []struct {
		file            string
		create          func(path string) error
		winner, ignored string
	}{
		{"etcd.yaml.bak", copied, "etcd.yaml.bak", ""},
		{"etcd.yaml~", copied, "etcd.yaml~", ""},
		{"#etcd.yaml#", copied, "etcd.yaml", ""},
		{"etcd-old.yaml", copied, "etcd.yaml", ""},
		{"Z", copied, "etcd.yaml", ""},
		{"link", linkTo("etcd.yaml"), "link", ""},
		{".etcd.yaml.swp", copied, "etcd.yaml", "name starts with a dot"},
		{"dangling", linkTo("missing"), "etcd.yaml", "a link that leads to no file"},
		{"loop", linkTo("loop"), "etcd.yaml", "a link that leads to no file"},
		{"fifo", func(path string) error { return syscall.Mkfifo(path, 0o600) }, "etcd.yaml", "not a regular file"},
		{"old", func(path string) error { return os.Mkdir(path, 0o700) }, "etcd.yaml", "a directory"},
		{"huge", func(path string) error {
			if err := copied(path); err != nil {
				return err
			}
			return os.Truncate(path, 2*sizeLimit)
		}, "etcd.yaml", "10 MiB or larger"},
	}
	for _, tt := range tests {
		t.Run(tt.file, func(t *testing.T) {
			dir := manifestsDir(t, etcdYAML, "etcd.yaml")
			must(t, tt.create(filepath.Join(dir, tt.file)))
			report := scan(t, dir)

			if len(report.Pods) != 1 || report.Pods[0].Winner.File != tt.winner {
				t.Errorf("pods = %v, want one from %s", report.Pods, tt.winner)
			}
			ignored, conflicts := []Ignored{}, 1
			if tt.ignored != "" {
				ignored, conflicts = []Ignored{{tt.file, tt.ignored}}, 0
			}
			if !reflect.DeepEqual(report.Ignored, ignored) || len(report.Conflicts()) != conflicts {
				t.Errorf("report = %v, want %d conflicts and ignored %v", report, conflicts, ignored)
			}
		})
	}
}

func TestFilesOverTheLimitAreNotRead(t *testing.T) {
	dir := manifestsDir(t, "", "a", "b", "c")
	for _, file := range []string{"a", "b", "c"} {
		must(t, os.Truncate(filepath.Join(dir, file), 11<<20))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	report := scan(t, dir)
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > 1<<20 || len(report.Ignored) != 3 {
		t.Errorf("it took %d bytes to give %v", took, report)
	}
}

func TestAReportKeepsLittleOfALargeFile(t *testing.T) {
	long := strings.Repeat("x", 1<<16)
	report := Resolve([]File{{"image", []byte(podYAML("a", "b", long))}, {"reason", []byte("a: *" + long)}})
	if size := len(fmt.Sprint(report)); size > 3000 || len(report.Pods) != 1 || len(report.Ignored) != 1 {
		t.Errorf("the report has %d bytes, %d pods and %d ignored files", size, len(report.Pods), len(report.Ignored))
	}
}

func TestScanResolvesLinksBeforeDotDot(t *testing.T) {
	dir := manifestsDir(t, etcdYAML, "etcd.yaml")
	must(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	t.Chdir(t.TempDir())
	must(t, os.Symlink(filepath.Join(dir, "sub"), "link"))
	if got, want := scan(t, "link/.."), scan(t, dir); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNothingIsChanged(t *testing.T) {
	dir := manifestsDir(t, etcdYAML, "etcd.yaml", "etcd.yaml.bak", ".hidden")
	snapshot := func() (state []string) {
		must(t, filepath.Walk(filepath.Dir(dir), func(path string, info fs.FileInfo, err error) error {
			must(t, err)
			var data []byte
			if !info.IsDir() {
				data, err = os.ReadFile(path)
			}
			state = append(state, fmt.Sprint(path, info.Mode(), info.ModTime(), string(data)))
			return err
		}))
		return state
	}
	before := snapshot()
	Advise(scan(t, dir))
	if after := snapshot(); !reflect.DeepEqual(after, before) {
		t.Errorf("before: %v\nafter: %v", before, after)
	}
}
