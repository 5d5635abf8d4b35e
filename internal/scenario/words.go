package scenario

import (
	"fmt"
	"regexp"
	"strconv"
)

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func plural(count int64, noun string) string {
	return fmt.Sprintf("%d %s%s", count, noun, either(count == 1, "", "s"))
}

// backquote shows a pattern as it was typed. It is never cut short, as it is the claim that a verdict rests on.
func backquote(pattern *regexp.Regexp) string {
	text := maskPattern(pattern.String())
	return either(hasControl(text), strconv.Quote(text), "`"+text+"`")
}

func each[T any](items []T, word func(T) string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return words
}
