// Package shell writes commands for people to paste.
package shell

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:@+-]+$`)

// Word quotes s as one word of printable text. Only a word that needs
// escapes gets the $'...' form, which older POSIX shells lack.
func Word(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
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

// UnitWord makes a text one word of a systemd command line, in which nothing is expanded.
func UnitWord(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", "$$", "%", "%%").Replace(text) + `"`
}

// Variable is the name of the variable that holds a node's hostname: CP_1 for cp-1.
func Variable(node string) string { return strings.ToUpper(strings.ReplaceAll(node, "-", "_")) }
