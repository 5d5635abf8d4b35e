package manifests

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:@+-]+$`)

func isPrintable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) })
}

// printable quotes s if it is empty, or if a terminal would act on or hide part of it.
func printable(s string) string {
	if s != "" && isPrintable(s) {
		return s
	}
	return strconv.Quote(s)
}

// shellWord quotes s as one word of printable text. Only a word that needs
// escapes gets the $'...' form, which older POSIX shells lack.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	if isPrintable(s) {
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	var escaped []byte
	for _, b := range []byte(s) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			escaped = fmt.Appendf(escaped, `\%03o`, b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return "$'" + string(escaped) + "'"
}
