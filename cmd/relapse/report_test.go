package main

import (
	"bufio"
	"cmp"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// browse returns a page's document once its scripts have run, without the scripts and their data.
func (r savedRun) browse(page, fragment string) string {
	r.Helper()
	browser, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		r.Skip("the pages' tests need chromium on PATH, or its path in CHROMIUM")
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + r.TempDir(), "--enable-logging=stderr", "--window-size=1400,1000", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var complaints strings.Builder
	cmd := exec.CommandContext(r.Context(), browser, append(args, "file://"+filepath.Join(r.dir, page)+"#"+fragment)...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	r.must(err)
	if console := regexp.MustCompile(`.*:CONSOLE.*`).FindString(complaints.String()); console != "" {
		r.Error(console)
	}
	document, _, _ := strings.Cut(string(out), `<script type="application/json"`)
	return document
}

// all returns what the pattern's group matches.
func all(document, pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(document, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

const citedLine = `class="line cited">.*?<span class="text">(.*?)</span>`

func TestThePageLeadsFromTheVerdictToItsEvidence(t *testing.T) {
	r := newSavedRun(t)
	r.expect(0, []string{"report", r.root})
	page := r.browse("report.html", "")
	if !regexp.MustCompile(`(?s)id="verdict">reproduced<.*id="reason">the fault took hold.*id="findings".*<svg`).MatchString(page) {
		t.Error("the verdict, its reason and the findings do not come first")
	}
	for _, want := range []string{">control<", ">fault<", ">recovery<", ">cp-0<", ">etcd member<", `class="band"`, `class="pin"`, `class="span bad"`, `class="span remedy"`} {
		if !strings.Contains(page[strings.Index(page, "<svg"):strings.Index(page, "</svg>")], want) {
			t.Errorf("the chart lacks %s", want)
		}
	}
	for _, plot := range []string{"API availability", "Request latency", "etcd WAL sync"} {
		if drawn := all(page, `data-plot="`+plot+`" d="(M.{200})`); len(drawn) < 2 {
			t.Errorf("%s is drawn in %d panels", plot, len(drawn))
		}
	}
	// The axes of both panels have a mark at 0s and one at 1m.
	zero, minute := all(page, `x="([\d.]+)" y="32" text-anchor="middle">0s<`), all(page, `x="([\d.]+)" y="32" text-anchor="middle">1m<`)
	var x [4]float64
	if _, err := fmt.Sscan(strings.Join(append(zero, minute...), " "), &x[0], &x[1], &x[2], &x[3]); err != nil || fmt.Sprintf("%.2f", x[2]-x[0]) != fmt.Sprintf("%.2f", x[3]-x[1]) {
		t.Errorf("the panels are not on one scale: %v, %v", x, err)
	}

	links := all(page, `href="#(file=[^"]*)" title`)
	for i, want := range []string{"has the content that it should", "did not change after 1m30s", `"images"`} {
		if got := all(r.browse("report.html", links[i]), citedLine); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s leads to %q, want %q", links[i], got, want)
		}
	}
	if got := all(r.browse("../../index.html", ""), `<a href="(.*?)"`); len(got) != 1 || got[0] != "run/manifest-backup/report.html" {
		t.Errorf("the index links to %q", got)
	}
}

func TestThePageFiltersLogsByTimeAndText(t *testing.T) {
	r := newSavedRun(t)
	r.write("fault/nodes/cp-0/other.log", `2026-12-25T15:57:00.000000+0000 host a[1]: Needle early
2026-12-25T15:58:00.000000+0000 host a[1]: Needle inside
2026-12-25T15:58:01.000000+0000 host a[1]: hay inside
2026-12-25T15:59:00.000000+0000 host a[1]: Needle late
`)
	r.expect(0, []string{"report", r.dir})
	got := all(r.browse("report.html", "file=fault&text=needle&from=15:57:30&to=15:58:30"), `<span class="text">(.*?)</span>`)
	if len(got) != 1 || got[0] != "a[1]: Needle inside" {
		t.Errorf("got %q", got)
	}
}

func TestALogsMarkupStaysTextInThePage(t *testing.T) {
	r := newSavedRun(t)
	r.withHostileText()
	r.expect(0, []string{"report", r.dir})
	page := r.browse("report.html", "file=fault&text=owned")
	lines := all(page, `<span class="text">(.*?)</span>`)
	if len(lines) < 2 || !strings.Contains(lines[0], hostile) || strings.Contains(page, "<img") || strings.Contains(page, "<script") || strings.Contains(page, "<title>owned") {
		t.Errorf("the page has markup from a log, or shows the lines as %q", lines)
	}
}

func TestThePageShowsAMissAndARunThatWasKilled(t *testing.T) {
	r := newSavedRun(t)
	r.replace(upgradeLog, `did not change`, "has not changed")
	r.expect(0, []string{"report", r.dir})
	links := all(r.browse("report.html", ""), `The nearest lines:<div class="detail"><a class="place" href="#(.*?)"`)
	if len(links) == 0 || !strings.Contains(strings.Join(all(r.browse("report.html", links[0]), citedLine), ""), "has not changed") {
		t.Errorf("the nearest lines are %q", links)
	}

	r.cutShort()
	r.expect(0, []string{"report", r.dir})
	if page := r.browse("report.html", ""); !strings.Contains(page, `id="incomplete"`) || strings.Count(page, `class="span trigger"`) != 4 {
		t.Error("the page is not marked incomplete, or lacks the step that was running")
	}
}

// TestMain lets a test run a command in a process of its own, whose memory can be measured.
func TestMain(m *testing.M) {
	if os.Getenv("RELAPSE_TEST_MAIN") != "" {
		main()
	}
	m.Run()
}

func TestAGigabyteOfLogsTakesLittleMemoryAndASmallPage(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes 1 GB")
	}
	r := newSavedRun(t)
	// The judge has to read the first to its end. The second is one line, and the third grows most when it is escaped.
	for name, filler := range map[string]struct {
		line  string
		bytes int
	}{
		upgradeLog:                     {"[upgrade/staticpods] Waiting for the static Pod of some other component to come back\n", 400e6},
		"control/steps/03-upgrade.log": {"no newline ", 350e6},
		"fault/nodes/cp-0/kubelet.log": {"2026-12-25T15:58:00.000000+0000 host kubelet[1]: " + strings.Repeat("<&>", 60) + "\n", 300e6},
	} {
		original := r.read(name)
		file, err := os.Create(filepath.Join(r.dir, name))
		r.must(err)
		out := bufio.NewWriter(file)
		for range filler.bytes / len(filler.line) {
			_, _ = out.WriteString(filler.line) // Flush reports it.
		}
		_, _ = out.WriteString(original)
		r.must(out.Flush())
		r.must(file.Close())
	}
	for _, command := range []string{"check", "report"} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], command, r.dir)
		cmd.Env = append(os.Environ(), "RELAPSE_TEST_MAIN=1")
		out, err := cmd.CombinedOutput()
		peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
		if t.Logf("%s took %d MB", command, peak/1e6); err != nil || peak >= 300e6 {
			t.Errorf("%s took %d MB, %v:\n%s", command, peak/1e6, err, out)
		}
	}
	page := r.read("report.html")
	if t.Logf("the page has %.1f MB", float64(len(page))/1e6); len(page) >= 20e6 || !regexp.MustCompile(`leaves out \d{7} lines of \d+ files`).MatchString(page) {
		t.Errorf("the page has %d bytes, and says %q", len(page), all(page, `left-out">(.*?)<`))
	}
	link := all(page, `href="#(file=[^"]*03-upgrade[^"]*)" title`)[0]
	if got := all(r.browse("report.html", link), citedLine); len(got) != 1 || !strings.Contains(got[0], "did not change") {
		t.Errorf("%s leads to %q", link, got)
	}
}
