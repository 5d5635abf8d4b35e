package difference

import "strings"

// shape is the first words of a text that cannot be a number, an id or a quoted name. It is for every line of the logs,
// for which plain would be too slow.
func shape(text string, words int) string {
	var kept []byte
	for text != "" && words > 0 {
		word := firstWord(text)
		switch {
		case word != "":
			if !strings.ContainsAny(word, "0123456789") && !drawn(word) {
				kept, words = append(append(kept, word...), ' '), words-1
			}
			text = text[len(word):]
		case text[0] == '"':
			text = text[2+strings.IndexByte(text[1:], '"'):]
		// One word in brackets is a name too, as in "cacher (secrets)".
		case text[0] == '(' && strings.HasPrefix(text[1+len(firstWord(text[1:])):], ")"):
			text = text[1+len(firstWord(text[1:])):]
		default:
			text = text[1:]
		}
	}
	return string(kept)
}

func firstWord(text string) string {
	for i := range len(text) {
		if !isWord(text[i]) {
			return text[:i]
		}
	}
	return text
}

// isWord keeps a path, an address or an object's name in one piece.
func isWord(c byte) bool {
	return (c|0x20)-'a' < 26 || c-'0' < 10 || c == '-' || c == '.' || c == '/' || c == '_'
}

func drawn(name string) bool {
	last := strings.LastIndexByte(name, '-')
	return last >= 0 && generated(name[last+1:])
}
