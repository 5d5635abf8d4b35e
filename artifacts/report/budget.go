package report

import (
	"fmt"
	"strings"
)

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… [%d more bytes]", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}

// budget is the bytes that a part of the page may still take.
type budget int

func (b *budget) spend(cost int) bool {
	if cost > int(*b) {
		return false
	}
	*b -= budget(cost)
	return true
}

// costOf is no less than the size of a text in the page's JSON, with the numbers that go with it.
func costOf[T string | []byte](text T) int {
	cost := 32 + len(text)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			cost++
		case c < ' ' || c > '~' || c == '<' || c == '>' || c == '&':
			cost += 5
		}
	}
	return cost
}
