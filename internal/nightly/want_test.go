package nightly

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/verdict"
)

func TestWhichNightIsCurrent(t *testing.T) {
	at := func(text string) time.Time {
		moment, err := time.Parse(time.DateTime, "2026-03-"+text+":00")
		if err != nil {
			t.Fatal(err)
		}
		return moment
	}
	// Each night takes three hours.
	for name, test := range map[string]struct {
		night, start, now string
		known             Night
		plain, inPlace    bool
		code              int
	}{
		"this morning's":             {night: "2026-03-10", start: "10 02:17", now: "10 23:00"},
		"across midnight":            {night: "2026-03-09", start: "09 23:30", now: "10 13:00"},
		"begun after its midnight":   {night: "2026-03-09", start: "10 00:10", now: "10 04:00"},
		"yesterday's":                {night: "2026-03-09", start: "09 02:17", now: "10 02:20", code: 3},
		"yesterday's, ended today":   {night: "build-1", start: "09 23:30", now: "10 23:35", code: 3},
		"an old one run again":       {night: "2026-03-01", start: "10 02:17", now: "10 06:00", code: 3},
		"overtaken in the history":   {night: "build-1", start: "10 02:17", now: "10 12:00", known: Night{Name: "build-2", Start: at("10 08:00")}, code: 3},
		"a plain run in the history": {night: "build-1", start: "10 02:17", now: "10 12:00", known: Night{Name: "20260310-080000-7", Start: at("10 08:00")}},
		"a plain run that is picked": {plain: true, start: "01 02:17", now: "10 06:00"},
		"a plain run that is left":   {plain: true, inPlace: true, start: "01 02:17", now: "10 06:00", code: 3},
	} {
		s := new(Sources).shard(test.night, 1, false, verdict.Reproduced).shard(test.night, 2, false, verdict.Reproduced)
		for i := range 2 {
			s.Manifests[i].Start, s.Results[i].Start, s.Results[i].Seconds = at(test.start), at(test.start), 3*3600
		}
		if test.plain {
			s.Manifests = nil
		}
		if test.known.Name != "" {
			s.History.add(test.known)
		}
		merged, err := s.Merge(Want{Now: at(test.now), InPlace: test.inPlace})
		if err != nil || merged.ExitCode() != test.code || test.code == 0 && len(merged.Rows) != 2 {
			t.Errorf("%s: got %d, %v:\n%s", name, merged.ExitCode(), err, merged.Markdown())
		}
		if merged, err = s.Merge(Want{Now: at(test.now), InPlace: test.inPlace, Night: cmp.Or(test.night, "run1")}); err != nil || merged.ExitCode() != 0 {
			t.Errorf("%s, by name: got %d, %v", name, merged.ExitCode(), err)
		}
	}
}

func TestASelectionCannotMakeGoodTheWrongVerdictOfAnother(t *testing.T) {
	for earlier, code := range map[verdict.Verdict]int{verdict.NotReproduced: 1, verdict.Environment: 0} {
		s := new(Sources).shard("a", 1, false, earlier).shard("a", 2, false, verdict.Reproduced).shard("a", 1, false, verdict.Reproduced)
		s.Manifests[2].Shard, s.Manifests[2].Shards = Shard{1, 1}, s.Manifests[2].Shards[:1]
		if merged, err := s.Merge(Want{Night: "a"}); err != nil || merged.ExitCode() != code || !strings.Contains(merged.Headline(), " of 2 ") {
			t.Errorf("after %s: got %d, %v:\n%s", earlier, merged.ExitCode(), err, merged.Markdown())
		}
	}
}

func TestAHistoryKeepsBothSelectionsOfANight(t *testing.T) {
	var history History
	for _, job := range []string{"first", "second"} {
		history.add(Night{Name: "a", Jobs: map[string]Outcome{job: {Status: Unexpected}}})
	}
	if len(history.Nights) != 1 || len(history.Nights[0].Jobs) != 2 {
		t.Errorf("got %+v", history)
	}
}
