package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/relapse/relapse/framework"
)

// tooBig writes a scenario that is skipped on every host, and so needs no cluster.
func tooBig(t *testing.T, name string) string {
	source, err := os.ReadFile("../../scenarios/manifest-backup/scenario.yaml")
	file := filepath.Join(t.TempDir(), name+".yaml")
	if err == nil {
		err = os.WriteFile(file, []byte(strings.Replace(string(source), "name: manifest-backup", "name: "+name, 1)+"\nneeds: {cpus: 1024}\n"), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// suites names what a CI service counts that reads every junit*.xml below a directory.
func suites(t *testing.T, dir string) (names []string) {
	for path, content := range files(t, dir) {
		if matches, _ := filepath.Match("junit*.xml", filepath.Base(path)); matches {
			names = append(names, all(content, `<testsuite name="(.*?)"`)...)
		}
	}
	slices.Sort(names)
	return names
}

func TestRunsAtOnceKeepTheirDirectoriesAndTheirJUnitSuites(t *testing.T) {
	root := bareHost(t)
	plans, err := framework.Select(tooBig(t, "a"))
	if err != nil {
		t.Fatal(err)
	}
	const runs = 8
	var running sync.WaitGroup
	for range runs {
		runner := framework.NewRunner(framework.Options{Artifacts: root, Cache: t.TempDir()})
		running.Go(func() {
			if _, err := runner.Run(t.Context(), plans[0]); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	results, _ := filepath.Glob(filepath.Join(root, "*", "a", "result.json"))
	entries, _ := os.ReadDir(root)
	if got := suites(t, root); len(results) != runs || len(entries) != runs+1 || len(got) != runs || len(slices.Compact(got)) != runs {
		t.Errorf("got %d results, the files %v and the suites %q", len(results), entries, got)
	}
}

func TestAMergeCountsEachJobOnceAndKeepsOtherRuns(t *testing.T) {
	root := bareHost(t)
	relapse(t.Context(), "run", tooBig(t, "plain"))
	for i, dir := range []string{root, filepath.Join(root, "shard-2")} {
		relapse(t.Context(), "nightly", tooBig(t, "a"), tooBig(t, "b"), "--night", "n", "--shard", fmt.Sprintf("%d/2", i+1), "--artifacts", dir)
	}
	want := suites(t, root)
	for range 2 {
		relapse(t.Context(), "report", root)
		if got := suites(t, root); len(got) != 3 || !slices.Equal(got, want) {
			t.Errorf("got %q after the merge, and %q before", got, want)
		}
	}
}

func TestARunLeavesAUsersJUnitFileAlone(t *testing.T) {
	path := filepath.Join(bareHost(t), "junit_relapse.xml")
	if err := os.WriteFile(path, []byte("<testsuites/>"), 0o644); err != nil {
		t.Fatal(err)
	}
	code, out := relapse(t.Context(), "run", tooBig(t, "a"))
	if content, _ := os.ReadFile(path); code != 3 || !strings.Contains(out, "relapse did not write it") || string(content) != "<testsuites/>" {
		t.Errorf("got %d and %q:\n%s", code, content, out)
	}
}

// work is the bytes that this process has written and allocated so far.
func work(t *testing.T) (written, allocated float64) {
	counters, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skip("this kernel does not count what a process writes")
	}
	if _, err := fmt.Sscanf(string(counters), "rchar: %f\nwchar: %f", new(float64), &written); err != nil {
		t.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return written, float64(memory.TotalAlloc)
}

func TestFourTimesTheRepeatsTakeFourTimesTheWork(t *testing.T) {
	each := func(repeats int) (written, allocated float64) {
		root, file := bareHost(t), tooBig(t, "a")
		writtenBefore, allocatedBefore := work(t)
		relapse(t.Context(), "run", file, "--repeat", fmt.Sprint(repeats))
		written, allocated = work(t)
		indexes, _ := filepath.Glob(filepath.Join(root, "*", "index.html"))
		if got := len(suites(t, root)); got != repeats || len(indexes) != 1 || strings.Count(files(t, indexes[0])[indexes[0]], "report.html") != repeats {
			t.Errorf("the JUnit file has %d suites of %d, or the index lacks a row", got, repeats)
		}
		return (written - writtenBefore) / float64(repeats), (allocated - allocatedBefore) / float64(repeats)
	}
	written, allocated := each(50)
	if laterWritten, laterAllocated := each(200); laterWritten > 1.5*written || laterAllocated > 1.5*allocated {
		t.Errorf("one of 50 repeats writes %.0f bytes and allocates %.0f, and one of 200 %.0f and %.0f", written, allocated, laterWritten, laterAllocated)
	}
}

func TestTheJUnitFileOfALongRunFailsUntilItIsComplete(t *testing.T) {
	root := bareHost(t)
	plans, err := framework.Select(tooBig(t, "a"))
	if err != nil {
		t.Fatal(err)
	}
	runner := framework.NewRunner(framework.Options{Artifacts: root, Cache: t.TempDir()})
	const runs = 70
	for done := 1; done <= runs; done++ {
		if _, err := runner.Run(t.Context(), plans[0]); err != nil {
			t.Fatal(err)
		}
		if got := suites(t, filepath.Join(root, "junit_relapse.xml")); slices.Contains(got, "the rest of the run") != (done > 32) || done <= 32 && len(got) != done {
			t.Fatalf("after %d runs: got %q", done, got)
		}
	}
	err = runner.Close(t.Context())
	if got := suites(t, root); err != nil || len(got) != runs || slices.Contains(got, "the rest of the run") {
		t.Errorf("got %v and %q", err, got)
	}
}
