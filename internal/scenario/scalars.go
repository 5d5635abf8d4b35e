package scenario

import (
	"path"
	"regexp"
	"slices"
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

// verbatim returns the value as it was typed, and may be empty.
func (v value) verbatim() string {
	if !v.given() {
		return ""
	}
	v.is(yaml.ScalarNode, "a single value")
	return v.node.Value
}

func (v value) oneLine() string {
	text := v.verbatim()
	if hasControl(text) {
		v.failf("%s must be one line without control characters", v.name)
	}
	return text
}

// prose returns the value folded onto one line.
func (v value) prose() string {
	text := strings.Join(strings.Fields(v.scalar()), " ")
	if hasControl(text) {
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
	return v.matching(dnsLabel, "a DNS label: up to 63 of a-z, 0-9 and inner hyphens")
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

func (v value) optionalBoolean() *bool {
	if !v.given() {
		return nil
	}
	return new(v.boolean())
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
	case hasControl(text):
		v.failf("%s must not hold control characters", v.name)
	case path.Clean(text) == "/":
		v.failf("%s must name a file, not the root directory", v.name)
	case path.Clean(text) != text:
		v.failf("%s %s is not a clean path; write %s", v.name, quote(text), quote(path.Clean(text)))
	}
	return text
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
