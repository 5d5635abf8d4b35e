package report

import (
	"os"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/explore"
)

func TestAnExplorationsPageTellsTriedFromNotTried(t *testing.T) {
	at := func(name string) evidence.Moment {
		return evidence.Moment{Step: "upgrade", Node: "cp-0", Name: name, Times: 1}
	}
	path, err := WriteExploration(explore.Exploration{
		Dir: t.TempDir(), Findings: []explore.Finding{{ID: "f1", Symptom: explore.Symptom{Summary: "<script>alert(1)</script>"}}},
		Sound: &explore.Sound{
			Moments: []evidence.Moment{at("write /a"), at("start etcd"), at("remove /b"), at("exit")},
			Faults:  [][]string{{"killKubeadm", "failWrite"}, {"killKubeadm"}, nil, nil},
		},
		Tried: []explore.Tried{{Trial: explore.Trial{Fault: "failWrite", Moment: at("write /a")}, Outcome: explore.Found, Finding: "f1", Result: "trials/0001"}},
	})
	data, readErr := os.ReadFile(path)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	for text, want := range map[string]int{
		`href="trials/0001/report.html"`: 2, `href="#f1"`: 1, `title="not tried"`: 2, `scope="row"`: 2, "<li>upgrade: remove /b": 1, "loseReply": 0, "<script>alert": 0,
	} {
		if got := strings.Count(string(data), text); got != want {
			t.Errorf("the page has %s %d times, want %d", text, got, want)
		}
	}
	browse(t, narrow, path).fits()
}
