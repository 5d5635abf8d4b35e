// Package shell writes commands for people to paste.
package shell

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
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

// Pastable reports whether a text can be shown and pasted as it is.
func Pastable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
}

// Input gives a command a Pastable text as its standard input, in which nothing is expanded.
func Input(command, text string) string {
	end := "END"
	for n := 2; slices.Contains(strings.Split(text, "\n"), end); n++ {
		end = fmt.Sprint("END", n)
	}
	return fmt.Sprintf("%s <<'%s'\n%s\n%[2]s", command, end, strings.TrimSuffix(text, "\n"))
}
