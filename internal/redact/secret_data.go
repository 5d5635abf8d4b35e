package redact

import (
	"bytes"
	"regexp"
)

// secretData masks the values of Secrets that are printed as YAML or JSON. kubectl prints an object's data before
// its kind, so a block of data is kept back until the kind is known.
type secretData struct {
	// pending is the block and what has followed it. Its key is indented by depth, and its first block lines are its own.
	pending      [][]byte
	depth, block int
	size         int
	// inSecret is true within an object whose kind has come first, with its fields at this depth.
	inSecret    bool
	secretDepth int
}

// maxHeld is above what the API lets any object have. A block that is longer is masked whatever its kind.
const maxHeld = 4 << 20

var (
	// logPrefix is what the runtime or the journal puts before each line.
	logPrefix = regexp.MustCompile(`^\d{4}-\S+ (?:std(?:out|err) [PF]|\S+ \S+\]:) `)
	dataKey   = regexp.MustCompile(`^"?(?:data|stringData)"?:\s*(?:\{.*)?\s*$`)
	kindKey   = regexp.MustCompile(`^"?kind"?: *["']?(\w+)`)
	field     = regexp.MustCompile(`^("?[\w.-]+"?:)(?:\s|$)`)

	secretInLine = regexp.MustCompile(`\bkind\\*"?: ?\\*"?Secret(?:List)?\b|&Secret\{`)
	// dataInLine has a pattern for JSON, for JSON inside a string, for YAML and for Go's own notation. A log may have cut
	// the first two short, and then the second ends with its string.
	dataInLine = []*regexp.Regexp{
		regexp.MustCompile(`("(?:data|stringData)": ?\{)(?:"(?:[^"\\\n]|\\.)*"|[^}\n])*`),
		regexp.MustCompile(`(\b(?:data|stringData)\\+": ?\{)(?:[^}"\\\n]|\\.)*`),
		regexp.MustCompile(`(\b(?:data|stringData): ?\{)(?:"(?:[^"\\\n]|\\.)*"|[^}"\n])*(\})`),
		regexp.MustCompile(`(Data:map\[string\](?:\[\]byte|string)\{)(?:[^}"\\\n]|\\.)*`),
	}
)

// split returns a line's text without its prefix and indentation, and how deep that is. The dash of a list counts.
func split(line []byte) (text []byte, depth int) {
	body := line[len(logPrefix.Find(line)):]
	text = bytes.TrimLeft(body, " -")
	return text, len(body) - len(text)
}

// pass takes a line, and returns those that can now be written.
func (s *secretData) pass(line []byte) []byte {
	if s.pending == nil && !s.inSecret && !has("data", "Data", "Secret")(line) {
		return line
	}
	if has("Secret")(line) && secretInLine.Match(line) {
		line = maskInLine(line)
	}
	text, depth := split(line)
	blank := len(bytes.TrimSpace(text)) == 0
	separator := blank && depth == 3 && bytes.Contains(line, []byte("---"))
	// A dash before a key of the object's own depth begins the next object of a list.
	next := bytes.HasSuffix(line[:len(line)-len(text)], []byte("- "))
	ends := func(own int) bool { return separator || !blank && (depth < own || depth == own && next) }
	kind := kindKey.FindSubmatch(text)

	var ready []byte
	if s.pending != nil {
		switch {
		case ends(s.depth):
			ready = s.end()
		case kind != nil && depth == s.depth:
			ready = s.release(isSecret(kind[1]))
		case s.block == len(s.pending) && (blank || depth > s.depth):
			s.block++
			return s.hold(line)
		case s.inSecret || !blank && depth == s.depth && !field.Match(text) && text[0] != '}':
			ready = s.end()
		default:
			return s.hold(line)
		}
	}
	s.inSecret = s.inSecret && !ends(s.secretDepth)
	if kind != nil && (!s.inSecret || depth == s.secretDepth) {
		s.inSecret, s.secretDepth = isSecret(kind[1]), depth
	}
	if dataKey.Match(text) {
		s.pending, s.depth, s.block, s.size = [][]byte{bytes.Clone(line)}, depth, 1, 0
		return ready
	}
	return append(ready, line...)
}

// isSecret takes in a list as the API gives it, whose items have no kind of their own.
func isSecret(kind []byte) bool { return string(kind) == "Secret" || string(kind) == "SecretList" }

func (s *secretData) hold(line []byte) []byte {
	s.pending = append(s.pending, bytes.Clone(line))
	if s.size += len(line); s.size > maxHeld {
		return s.release(true)
	}
	return nil
}

// end returns what is still pending, when its object has ended.
func (s *secretData) end() []byte { return s.release(s.inSecret) }

func (s *secretData) release(secret bool) []byte {
	pending := s.pending
	if s.pending = nil; !secret || pending == nil {
		return bytes.Join(pending, nil)
	}
	pending[0] = maskInLine(pending[0])
	keyDepth := -1
	for i := 1; i < s.block; i++ {
		text, depth := split(pending[i])
		value := bytes.TrimRight(text, ",\r\n")
		if len(value) == 0 {
			continue
		}
		if keyDepth < 0 {
			keyDepth = depth
		}
		masked := Mask
		if key := field.FindSubmatch(text); key != nil && depth == keyDepth {
			masked = string(key[1]) + ` "` + Mask + `"`
		}
		pending[i] = []byte(string(pending[i][:len(pending[i])-len(text)]) + masked + string(text[len(value):]))
	}
	return bytes.Join(pending, nil)
}

// maskInLine empties each map of data that is written on one line.
func maskInLine(line []byte) []byte {
	for _, pattern := range dataInLine {
		line = pattern.ReplaceAll(line, []byte("${1}${2}"))
	}
	return line
}
