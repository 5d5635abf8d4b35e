package scenario

import (
	"regexp"
	"strings"
)

const (
	maxPattern = 1000
	MultiLine  = "(?m)"
)

// Pattern reads one that is matched against a line at a time.
func (v Value) Pattern() *regexp.Regexp {
	if strings.Contains(v.Scalar(), "\n") {
		v.Failf("%s holds a line break, but is matched against one line at a time", v.name)
	}
	return v.compile("")
}

// TextPattern reads one that is matched against a whole file, with ^ and $ at each line.
func (v Value) TextPattern() *regexp.Regexp { return v.compile(MultiLine) }

func (v Value) compile(flags string) *regexp.Regexp {
	text := v.Scalar()
	if text == "" || v.Flawed() {
		return nil
	}
	if len(text) > v.reader.limit(maxPattern) {
		v.Failf("%s is longer than the limit of %d bytes", v.name, maxPattern)
		return nil
	}
	// It is compiled as typed first, so that an error quotes nothing else.
	pattern, err := regexp.Compile(text)
	if err == nil && flags != "" {
		pattern, err = regexp.Compile(flags + text)
	}
	switch {
	case err != nil:
		cause := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		v.Failf("%s is not an RE2 pattern: %s", v.name, strings.ReplaceAll(cause, "\n", `\n`))
	case pattern.MatchString(""):
		v.Failf("%s %s matches the empty string, so it could never miss", v.name, Quote(text))
	}
	return pattern
}
