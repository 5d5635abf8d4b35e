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

func (v Value) wholeNumber(fallback int) int {
	text := v.Scalar()
	if text == "" {
		return fallback
	}
	number, err := strconv.Atoi(text)
	if err != nil {
		v.Failf("%s must be a whole number, not %s", v.name, Quote(text))
	}
	return number
}

func (v Value) Integer(fallback, least, most int) int {
	number := v.wholeNumber(fallback)
	if v.Given() && (number < least || number > most) {
		v.Failf("%s must be from %d to %d, not %d", v.name, least, most, number)
	}
	return number
}

var (
	sizePattern = regexp.MustCompile(`^(\d{1,18})(Ki|Mi|Gi)?$`)
	sizeUnits   = map[string]int64{"": 1, "Ki": kibi, "Mi": mebi, "Gi": gibi}
)

// Size reads a number of bytes.
func (v Value) Size(fallback, least, most int64) int64 {
	text := v.Scalar()
	if text == "" {
		return fallback
	}
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		v.Failf("%s %s is not a size such as 4096, 512Mi or 1Gi", v.name, Quote(text))
		return 0
	}
	count, _ := strconv.ParseInt(match[1], 10, 64) // The pattern admits only digits that fit.
	unit := sizeUnits[match[2]]
	if count > most/unit || count*unit < least {
		v.Failf("%s must be from %s to %s, not %s", v.name, shortSize(least), shortSize(most), text)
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

func (v Value) DurationAtLeast(fallback, least time.Duration) time.Duration {
	duration := v.Duration(fallback)
	if duration < least {
		v.Failf("%s must be at least %s, not %s", v.name, Short(least), Short(duration))
	}
	return duration
}

func (v Value) DurationAtMost(most time.Duration) time.Duration {
	duration := v.Duration(0)
	if duration > most {
		v.Failf("%s must be at most %s, not %s", v.name, Short(most), Short(duration))
	}
	return duration
}
