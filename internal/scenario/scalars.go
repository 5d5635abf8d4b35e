package scenario

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/relapse/relapse/internal/release"
)

// scalar returns the value as it was typed, so that 1.30 never becomes the number 1.3.
// It is empty only when the field was left out or is at fault.
func (v value) scalar() string {
	if v.is(yaml.ScalarNode, "a single value") && strings.TrimSpace(v.node.Value) != "" {
		return v.node.Value
	}
	if v.given() {
		v.failf("%s must not be empty", v.name)
	}
	return ""
}

// prose returns the value folded onto one line.
func (v value) prose() string {
	text := strings.Join(strings.Fields(v.scalar()), " ")
	if strings.ContainsFunc(text, unicode.IsControl) {
		v.failf("%s must not hold control characters", v.name)
	}
	return text
}

func (v value) oneOf(valid ...string) string {
	text := v.scalar()
	if text != "" && !slices.Contains(valid, text) {
		v.failf("%s", unknown(v.name, text, valid))
	}
	return text
}

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

func (v value) label() string {
	text := v.scalar()
	if text != "" && !dnsLabel.MatchString(text) {
		v.failf("%s %s must be a DNS label: up to 63 of a-z, 0-9 and inner hyphens", v.name, quote(text))
	}
	return text
}

// selectable returns a label that a selector can name.
func (v value) selectable() string {
	text := v.label()
	if text == all {
		v.failf("%s %q is reserved for selectors", v.name, all)
	}
	return text
}

func (v value) boolean() bool {
	text := v.scalar()
	if text != "" && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
		v.failf("%s must be true or false, not %s", v.name, quote(text))
	}
	return strings.EqualFold(text, "true")
}

var bareNumber = regexp.MustCompile(`^\d{1,9}(\.\d{1,9})?$`)

func (v value) duration(fallback time.Duration) time.Duration {
	text := v.scalar()
	if text == "" {
		return fallback
	}
	duration, err := time.ParseDuration(text)
	switch {
	case err != nil && bareNumber.MatchString(text):
		v.failf("%s %s has no unit; write %ss or %sm", v.name, text, text, text)
	case err != nil:
		v.failf("%s %s is not a duration such as 30s or 1m30s", v.name, quote(text))
	case duration <= 0:
		v.failf("%s must be positive, not %s", v.name, quote(text))
	}
	return duration
}

// located is a release with the line that gave it. Line 0 means that none did.
type located struct {
	release.Version
	line int
}

func (v value) version(fallback located) located {
	text := v.scalar()
	if text == "" {
		return fallback
	}
	version, err := release.Parse(text)
	if err != nil {
		v.failf("%s: %v", v.name, err)
	}
	return located{version, v.line}
}

func (v value) path() string {
	text := v.scalar()
	switch {
	case text == "":
	case !path.IsAbs(text):
		v.failf("%s %s must be an absolute path", v.name, quote(text))
	case strings.ContainsFunc(text, unicode.IsControl):
		v.failf("%s must not hold control characters", v.name)
	case path.Clean(text) == "/":
		v.failf("%s must name a file, not the root directory", v.name)
	case path.Clean(text) != text:
		v.failf("%s %s is not a clean path; write %s", v.name, quote(text), quote(path.Clean(text)))
	}
	return text
}

func (v value) controlPlanes() int {
	text := cmp.Or(v.scalar(), "1")
	count, err := strconv.Atoi(text)
	if err != nil {
		v.failf("%s must be a whole number, not %s", v.name, quote(text))
	} else if count != 1 {
		v.failf("%s is %d, but only 1 is supported so far", v.name, count)
	}
	return count
}

// nodeName relies on controlPlanes admitting only one node.
func (v value) nodeName() string { return v.oneOf("cp-0") }

const maxPattern = 1000

func (v value) pattern() *regexp.Regexp {
	text := v.scalar()
	if text == "" || v.reader.err != nil {
		return nil
	}
	if len(text) > maxPattern {
		v.failf("%s is longer than the limit of %d bytes", v.name, maxPattern)
		return nil
	}
	pattern, err := regexp.Compile(text)
	switch {
	case strings.Contains(text, "\n"):
		v.failf("%s holds a line break, but is matched against one line at a time", v.name)
	case err != nil:
		v.failf("%s is not an RE2 pattern: %s", v.name, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	case pattern.MatchString(""):
		v.failf("%s %s matches the empty string, so it could never miss", v.name, quote(text))
	}
	return pattern
}
