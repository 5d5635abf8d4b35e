package scenario

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const (
	kibi = 1 << 10
	mebi = 1 << 20
	gibi = 1 << 30
)

func (v value) wholeNumber(fallback int) int {
	text := v.scalar()
	if text == "" {
		return fallback
	}
	number, err := strconv.Atoi(text)
	if err != nil {
		v.failf("%s must be a whole number, not %s", v.name, quote(text))
	}
	return number
}

func (v value) integer(fallback, least, most int) int {
	number := v.wholeNumber(fallback)
	if v.given() && (number < least || number > most) {
		v.failf("%s must be from %d to %d, not %d", v.name, least, most, number)
	}
	return number
}

var (
	sizePattern = regexp.MustCompile(`^(\d{1,18})(Ki|Mi|Gi)?$`)
	sizeUnits   = map[string]int64{"": 1, "Ki": kibi, "Mi": mebi, "Gi": gibi}
)

// size reads a number of bytes.
func (v value) size(fallback, least, most int64) int64 {
	text := v.scalar()
	if text == "" {
		return fallback
	}
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		v.failf("%s %s is not a size such as 4096, 512Mi or 1Gi", v.name, quote(text))
		return 0
	}
	count, _ := strconv.ParseInt(match[1], 10, 64) // The pattern admits only digits that fit.
	unit := sizeUnits[match[2]]
	if count > most/unit || count*unit < least {
		v.failf("%s must be from %s to %s, not %s", v.name, shortSize(least), shortSize(most), text)
	}
	return count * unit
}

// shortSize writes bytes in the largest unit that divides them.
func shortSize(bytes int64) string {
	for _, name := range []string{"Gi", "Mi", "Ki"} {
		if unit := sizeUnits[name]; bytes != 0 && bytes%unit == 0 {
			return fmt.Sprintf("%d%s", bytes/unit, name)
		}
	}
	return strconv.FormatInt(bytes, 10)
}

func (v value) durationAtLeast(fallback, least time.Duration) time.Duration {
	duration := v.duration(fallback)
	if duration < least {
		v.failf("%s must be at least %s, not %s", v.name, short(least), short(duration))
	}
	return duration
}

func (v value) durationAtMost(most time.Duration) time.Duration {
	duration := v.duration(0)
	if duration > most {
		v.failf("%s must be at most %s, not %s", v.name, short(most), short(duration))
	}
	return duration
}
