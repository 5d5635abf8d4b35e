package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "goroutine", Fields: "manager matches",
		Doc: "On `capd`, a line in the stack of one of the manager's goroutines matched as the trigger ended.",
	}, func(a scenario.Args) GoroutineCheck {
		a.Required("manager")
		return GoroutineCheck{a.Manager(), a.Required("matches").Pattern()}
	})
}

type GoroutineCheck struct {
	Manager string
	Matches *regexp.Regexp
}

func (c GoroutineCheck) String() string {
	return fmt.Sprintf("as the trigger ends, a goroutine of the manager %s is in %s", c.Manager, scenario.QuotePattern(c.Matches))
}

func (c GoroutineCheck) reads(file string) (*regexp.Regexp, logs.Parser) {
	if file == evidence.GoroutinesFile(c.Manager) {
		return c.Matches, wholeLine
	}
	return nil, nil
}

func (want GoroutineCheck) judge(s saved, _ window) Check {
	file := evidence.GoroutinesFile(want.Manager)
	check := Check{Status: NotChecked, Evidence: s.pointer(file)}
	near, count, header := nearTo(want.Matches), 0, ""
	found, err := s.search(&check, check.Evidence, near, func(line string) (string, bool) {
		if strings.HasPrefix(line, "goroutine ") {
			count, header = count+1, line
		} else if strings.HasPrefix(line, "created by ") {
			// Its parent may have left that function long ago.
			header = ""
		}
		return line, header != "" && header != line
	})
	switch err = cmp.Or(err, s.uncollected(file)); {
	case found:
		check.Status, check.Detail = Matched, header+" "+strings.TrimSpace(check.Detail)
	case err != nil:
		check.Detail = err.Error()
	case count == 0:
		check.Detail = "the dump has no goroutine"
	default:
		check.Status, check.Detail, check.Nearest = Absent, fmt.Sprintf("none of %d goroutines is there", count), near.lines()
	}
	return check
}
