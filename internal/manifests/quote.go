package manifests

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// printable quotes s if it is empty, or if a terminal would act on or hide part of it.
func printable(s string) string {
	if s != "" && utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return s
	}
	return strconv.Quote(s)
}
