package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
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

// GoroutineCheck looks for a line in the stacks of a manager's goroutines as the trigger ended.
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
	err := logs.EachLine(s.files, check.Evidence, func(number int, data []byte, _ bool) error {
		switch line := string(data); {
		case strings.HasPrefix(line, "goroutine "):
			count, header = count+1, line
		case strings.HasPrefix(line, "created by "):
			// Its parent may have left that function long ago.
			header = ""
		case header != "" && s.matches(want.Matches, check.Evidence, number, line):
			check = Check{Status: Matched, Detail: header + " " + strings.TrimSpace(line), Evidence: fmt.Sprintf("%s:%d", check.Evidence, number)}
			return errMatched
		default:
			near.offer(strconv.Itoa(number), line)
		}
		return nil
	})
	switch err = cmp.Or(err, s.uncollected(file)); {
	case errors.Is(err, errMatched):
	case err != nil:
		check.Detail = err.Error()
	case count == 0:
		check.Detail = "the dump has no goroutine"
	default:
		check.Status, check.Detail, check.Nearest = Absent, fmt.Sprintf("none of %d goroutines is there", count), near.lines()
	}
	return check
}
