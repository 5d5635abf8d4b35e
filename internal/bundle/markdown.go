package bundle

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/relapse/relapse/internal/artifacts"
)

// markdown is a text in which nothing that comes from a scenario or a log can be taken for markup.
type markdown struct{ strings.Builder }

// say writes a paragraph or a heading. Each argument has to come from prose, code or link, or be relapse's own.
func (m *markdown) say(format string, args ...any) { fmt.Fprintf(&m.Builder, format+"\n\n", args...) }

func (m *markdown) fenced(language, text string) {
	fence := strings.Repeat("`", max(3, longestTicks(text)+1))
	m.say("%s%s\n%s\n%[1]s", fence, language, artifacts.Printable(strings.TrimRight(text, "\n")))
}

var (
	ticks = regexp.MustCompile("`+")
	// Punctuation that begins a block matters only at the start of a line.
	markup   = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#!$@]|:\\b|:/|^[-+=]|^\\d+[.)]|www\\.")
	plainURL = regexp.MustCompile(`^https?://[\w./#?=&%~+-]+$`)
)

func longestTicks(text string) (longest int) {
	for _, run := range ticks.FindAllString(text, -1) {
		longest = max(longest, len(run))
	}
	return longest
}

func oneLine(text string) string { return artifacts.Printable(strings.Join(strings.Fields(text), " ")) }

// prose escapes the last character of whatever could be markup.
func prose(text string) string {
	return markup.ReplaceAllStringFunc(oneLine(text), func(found string) string { return found[:len(found)-1] + `\` + found[len(found)-1:] })
}

// code is for what a cluster has written, since GitHub finds mentions and issue numbers even in escaped text.
func code(text string) string {
	text = brief(oneLine(text))
	if fence := strings.Repeat("`", longestTicks(text)+1); len(fence) > 1 || text == "" {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

func link(text string) string {
	if plainURL.MatchString(text) {
		return "<" + text + ">"
	}
	return code(text)
}

// brief keeps a report well within the 65,536 characters that GitHub takes.
func brief(text string) string {
	const limit = 700
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
