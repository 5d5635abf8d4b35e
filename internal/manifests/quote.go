package manifests

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxKept is more than a valid reference to an image has.
const maxKept = 1000

// clip bounds text that comes out of a file, so that a report does not keep the file in memory.
func clip(s string) string {
	if len(s) <= maxKept {
		return s
	}
	return s[:maxKept] + "..."
}

// printable quotes s if it is empty, or if a terminal would act on or hide part of it.
func printable(s string) string {
	if s != "" && utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return s
	}
	return strconv.Quote(s)
}
