// Package markdown writes texts in which nothing that comes from a scenario or a log can be taken for markup.
package markdown

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/relapse/relapse/artifacts"
)

// Text is one being written.
type Text struct{ strings.Builder }

// Say writes a paragraph or a heading. Each argument has to come from Prose, Code or Link, or be relapse's own.
func (m *Text) Say(format string, args ...any) { fmt.Fprintf(&m.Builder, format+"\n\n", args...) }

// Fenced writes a block of code.
func (m *Text) Fenced(language, text string) {
	fence := strings.Repeat("`", max(3, longestTicks(text)+1))
	m.Say("%s%s\n%s\n%[1]s", fence, language, artifacts.Printable(strings.TrimRight(text, "\n")))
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

// OneLine joins the words of a text with spaces.
func OneLine(text string) string { return artifacts.Printable(strings.Join(strings.Fields(text), " ")) }

// Prose escapes the last character of whatever could be markup.
func Prose(text string) string {
	return markup.ReplaceAllStringFunc(OneLine(text), func(found string) string { return found[:len(found)-1] + `\` + found[len(found)-1:] })
}

// Code is for what a cluster has written, since GitHub finds mentions and issue numbers even in escaped text.
func Code(text string) string {
	text = Brief(OneLine(text))
	if fence := strings.Repeat("`", longestTicks(text)+1); len(fence) > 1 || text == "" {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

// Link is one only for a plain URL.
func Link(text string) string {
	if plainURL.MatchString(text) {
		return "<" + text + ">"
	}
	return Code(text)
}

// Brief keeps a report well within the 65,536 characters that GitHub takes.
func Brief(text string) string {
	const limit = 700
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
