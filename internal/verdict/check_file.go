package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "file", Fields: "node path [exists=true] [matches] [never=false]",
		Doc: "As the trigger ended, the path existed or did not. With `matches`, it has such a line or, with `never`, none. It is then copied into the evidence, and has to be text of at most 16 MiB. A directory's lines are the names in it. `node` is no role.",
	}, func(a scenario.Args) FileCheck {
		exists, never := a.Optional("exists"), a.Optional("never")
		check := FileCheck{a.AnyNode(), a.Required("path").Path(), !exists.Given() || exists.Boolean(), a.Optional("matches").Pattern(), never.Boolean()}
		if a.Named(check.Node); a.Optional("matches").Given() && !check.Exists {
			exists.Failf("a file that does not exist has no line to match")
		} else if matches := a.Optional("matches"); never.Given() && !matches.Given() && !matches.Flawed() {
			never.Failf("never goes with matches; for a file that is not there, write exists: false")
		}
		return check
	})
}

type FileCheck struct {
	Node, Path string
	Exists     bool
	// Matches is nil when the content does not matter. Never wants no line to match it.
	Matches *regexp.Regexp
	Never   bool
}

func (c FileCheck) String() string {
	if c.Matches == nil {
		return fmt.Sprintf("%s on %s %s", c.Path, c.Node, scenario.Either(c.Exists, "exists", "does not exist"))
	}
	return fmt.Sprintf("%s on %s has %s line matching %s", c.Path, c.Node, scenario.Either(c.Never, "no", "a"), scenario.QuotePattern(c.Matches))
}

func (c FileCheck) reads(file string) (*regexp.Regexp, logs.Parser) {
	if file == evidence.FileOf(c.Node, c.Path) {
		return c.Matches, wholeLine
	}
	return nil, nil
}

func (want FileCheck) judge(s saved, _ window) Check {
	file := evidence.FileOf(want.Node, want.Path)
	check := Check{Status: Absent, Evidence: s.pointInto(evidence.RecordFile, strconv.Quote(file))}
	switch exists, looked := s.record.Files[file]; {
	case !looked:
		check.Status, check.Detail = NotChecked, "the run did not look at it"
		return check
	case exists.Error != "":
		check.Status, check.Detail = NotChecked, exists.Error
		return check
	case !exists.Value || want.Matches == nil:
		check.Status, check.Detail = matchedIf(exists.Value == want.Exists), scenario.Either(exists.Value, "it exists", "it does not exist")
		return check
	}

	check = Check{Detail: "no line matches", Evidence: s.pointer(file)}
	near := nearTo(want.Matches)
	found, err := s.search(&check, check.Evidence, near, anyLine)
	if check.Status = matchedIf(found != want.Never); found {
		return check
	}
	if err = cmp.Or(err, s.uncollected(file)); err != nil {
		check.Status, check.Detail = NotChecked, err.Error()
	} else if !want.Never {
		check.Nearest = near.lines()
	}
	return check
}
