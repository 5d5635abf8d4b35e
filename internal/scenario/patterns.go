package scenario

import (
	"regexp"
	"strings"
)

const (
	maxPattern = 1000
	multiLine  = "(?m)"
)

// pattern reads one that is matched against a line at a time.
func (v value) pattern() *regexp.Regexp {
	if strings.Contains(v.scalar(), "\n") {
		v.failf("%s holds a line break, but is matched against one line at a time", v.name)
	}
	return v.compile("")
}

// textPattern reads one that is matched against a whole file, with ^ and $ at each line.
func (v value) textPattern() *regexp.Regexp { return v.compile(multiLine) }

func (v value) compile(flags string) *regexp.Regexp {
	text := v.scalar()
	if text == "" || v.flawed() {
		return nil
	}
	if len(text) > v.reader.limit(maxPattern) {
		v.failf("%s is longer than the limit of %d bytes", v.name, maxPattern)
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
		v.failf("%s is not an RE2 pattern: %s", v.name, strings.ReplaceAll(cause, "\n", `\n`))
	case pattern.MatchString(""):
		v.failf("%s %s matches the empty string, so it could never miss", v.name, quote(text))
	}
	return pattern
}
