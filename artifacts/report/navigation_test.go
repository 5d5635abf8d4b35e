package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// top is how far an element is from the top of the window, in px.
func (b tab) top(selector string) float64 {
	b.Helper()
	return eval[float64](b, `document.querySelector(%q).getBoundingClientRect().top`, selector)
}

func TestZoomingKeepsTheArmsThatWereChosen(t *testing.T) {
	b := browse(t, wide, newSaved(t).page())
	b.choose("arm", "control,fault")
	y := b.box("svg .span", 0).Y
	if b.drag(b.mark("30s", 1), y, b.mark("1m", 1), y); b.value("arm") != "control,fault" || b.value("from") == "" {
		t.Errorf("after a drag the logs are of %s, from %q", b.value("arm"), b.value("from"))
	}
	if b.typeInto("chart", "0"+kb.ArrowRight+"+++"); !strings.HasPrefix(b.value("arm"), "control,fault") || b.value("from") == "" {
		t.Errorf("after the keys the logs are of %s, from %q", b.value("arm"), b.value("from"))
	}
}

func TestATimeLeadsToTheTimelineAndToWhatCameBefore(t *testing.T) {
	b := browse(t, wide, newSaved(t).page())
	b.click("#partings a")
	if top := b.top("#timeline"); top < 0 || top > 100 || len(b.texts("svg .asked")) != 2 {
		t.Errorf("the timeline is at %v px, or does not mark the moment in each arm", top)
	}
	hasAll(t, "the lead-in", b.text("#lead-in"), "The logs at 2.5s", "Unable to process watch event")
	b.click("#lead-in > a")
	if above := b.top(".anchor") - b.top("#lines"); above < 400 || b.top(".anchor") > 900 {
		t.Errorf("the logs have %v px before the moment", above)
	}
	b.click("#lead-in div a")
	hasAll(t, "the cited line", b.text(".cited"), "Unable to process watch event")
}

func TestTheChartIsOneLinkAwayAndTheBarFollows(t *testing.T) {
	b := browse(t, wide, newSaved(t).page())
	if b.press(kb.Tab + kb.Enter); b.focus() != "chart" || len(b.texts(`#chart[tabindex="0"]`)) != 1 {
		t.Errorf("the focus is in %q, or the chart is no stop for the Tab key any more", b.focus())
	}
	if bar, chart := b.top("nav"), b.top("#chart"); bar != 0 || chart < 30 || chart > 100 {
		t.Errorf("the bar is at %v px and the chart at %v px", bar, chart)
	}
}

func TestMergedArmsLookDifferent(t *testing.T) {
	b := browse(t, wide, newSaved(t).page()+"#file=control,fault/nodes/cp-0/kubelet.log&from=0&to=60")
	looks := eval[[]string](b, `[".of-control", ".of-fault"].map((s) => getComputedStyle(document.querySelector(s)).backgroundColor)`)
	if looks[0] == looks[1] || b.text(".of-fault .whose") != "fault" {
		t.Errorf("the backgrounds are %q", looks)
	}
}

func TestALinkSaysWhoseLogItIs(t *testing.T) {
	for file, want := range map[string]string{
		"fault/nodes/cp-0/pods/kube-system_etcd_1/etcd/0.log": "cp-0 etcd/0.log",
		"fault/nodes/cp-1/kubelet.log":                        "cp-1 kubelet.log",
		upgradeLog:                                            "03-upgrade.log",
	} {
		if got := label(file); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWindowSaysWhetherLinesOfItAreLeftOut(t *testing.T) {
	var file logFile
	for _, at := range []float64{math.NaN(), 1, 4, 30, 50} {
		file.leaveOut(logLine{at: at}, 10)
	}
	if file.Missing != 5 || !slices.Equal(file.Gaps, []point{{1, 4}, {30, 50}}) {
		t.Errorf("got %+v", file)
	}

	const kubelet = "fault/nodes/cp-0/kubelet.log"
	b := browse(t, wide, newSaved(t).page())
	eval[bool](b, `{ for (const f of files) f.missing = 0;
		Object.assign(files.find((f) => f.name === %q), {missing: 7, gaps: [[30, 50].map((t) => t + originOf("fault"))]}); true }`, kubelet)
	for window, want := range map[string]string{
		"":               "7 more are only in the result directory",
		"&from=0&to=20":  "No line of this view is left out",
		"&from=45&to=60": "This window may lack lines of cp-0 kubelet.log",
	} {
		eval[bool](b, `(openLogs(%q), true)`, fmt.Sprint("#file=", kubelet, window))
		hasAll(t, "the count", b.text("#count"), want)
	}
}
