package scenario

import (
	"fmt"
	"regexp"
	"strconv"
)

func Either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func Plural(count int64, noun string) string {
	return fmt.Sprintf("%d %s%s", count, noun, Either(count == 1, "", "s"))
}

// QuotePattern shows a pattern as it was typed. It is never cut short, as it is the claim that a verdict rests on.
func QuotePattern(pattern *regexp.Regexp) string {
	text := maskPattern(pattern.String())
	return Either(hasControl(text), strconv.Quote(text), "`"+text+"`")
}

func Each[T any](items []T, word func(T) string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return words
}
