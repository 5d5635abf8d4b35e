package redact

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	// Shortest is the length below which a value is masked only where it is known to be a secret, since it would be
	// part of any text.
	Shortest = 4
	// A value that is shorter than inWords is masked only as a whole word.
	inWords = 6
	// Any window bytes of a longer value are masked, so that one which was cut or wrapped is too.
	window = 16
	// What is longer than longest is a file. Its base64 is masked by its shape.
	longest = 4096
)

// learned is shared by the whole process, as its terminal is.
var learned = &values{}

// Learn has these values masked from now on, wherever they turn up: as they are, quoted, or in base64.
func Learn(secrets ...string) { learned.add(secrets) }

// LearnSetting does the same for one value of a Secret's data.
func LearnSetting(name, value string) { Learn(finder{}.inSetting(name, value)...) }

// Forget undoes Learn, so that one test's secrets are not masked in the next.
func Forget() {
	learned.mu.Lock()
	defer learned.mu.Unlock()
	learned.pieces = nil
}

// Generation changes whenever a value is learned, and so tells whether what was written before has to be gone over.
func Generation() int {
	learned.mu.RLock()
	defer learned.mu.RUnlock()
	return len(learned.pieces)
}

// HasLearned reports whether a text holds a value that has been learned.
func HasLearned(text []byte) bool { return learned.find(text) != nil }

// values is a set of secrets, each kept as the pieces by which it is recognised.
type values struct {
	mu sync.RWMutex
	// pieces says of each whether it is base64.
	pieces map[string]bool
	// starts has a bit for the first bytes of each piece, which spares nearly every byte of a log the map.
	starts [1 << 14]uint64
}

func startOf(text []byte) (word int, bit uint64) {
	hash := binary.LittleEndian.Uint32(text) * 2654435761 >> 12
	return int(hash >> 6), 1 << (hash & 63)
}

// setting is a line of a configuration file. Its name is no secret, and its value may turn up alone.
var setting = regexp.MustCompile(`^(?:- |export )?["']?([\w.-]+)["']? ?(?::(?: |$)|=)\s*["']?(.*?)["']?[,;]?$`)

func (v *values) add(secrets []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) <= longest {
			v.addBase64(secret)
		}
		if !utf8.ValidString(secret) {
			continue
		}
		several := strings.Contains(strings.TrimSpace(secret), "\n")
		for line := range strings.Lines(secret) {
			line = strings.TrimSpace(line)
			// The padding of base64 is no setting's value.
			if match := setting.FindStringSubmatch(line); several && match != nil && !strings.HasSuffix(line, "=") {
				if line = match[2]; isPublic(match[1], line) {
					continue
				}
			}
			v.addLine(line)
		}
	}
}

func (v *values) addLine(line string) {
	// The first line of a key has to stay, as it tells the lines that follow.
	if isCommon(line) || strings.HasPrefix(line, "-----") || string(maskBase64([]byte(line))) == Mask && len(line) > longest {
		return
	}
	v.addForm(line, false)
	if len(line) > longest {
		return
	}
	v.addBase64(line)
	inJSON, _ := json.Marshal(line) // A string always has one.
	for _, quoted := range []string{string(inJSON), strconv.Quote(line)} {
		v.addForm(quoted[1:len(quoted)-1], false)
	}
	v.addForm(url.QueryEscape(line), false)
	v.addForm(strings.ReplaceAll(line, "'", "''"), false)
}

// addBase64 adds the characters that the value alone decides, at each of the three places where it can begin.
func (v *values) addBase64(value string) {
	if isCommon(value) {
		return
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for before := range 3 {
			encoded := encoding.EncodeToString([]byte(strings.Repeat("\x00", before) + value))
			own := encoded[(before*8+5)/6 : (before+len(value))*8/6]
			// Fewer would match by chance, so only the value by itself is looked for.
			if len(own) >= inWords {
				v.addForm(own, true)
			} else if before == 0 {
				v.addForm(encoded, true)
			}
		}
	}
}

func (v *values) addForm(form string, encoded bool) {
	if v.pieces == nil {
		v.pieces = map[string]bool{}
	}
	length := min(len(form), window)
	for i := 0; i+length <= len(form); i++ {
		piece := form[i : i+length]
		v.pieces[piece] = v.pieces[piece] || encoded
		word, bit := startOf([]byte(piece[:Shortest]))
		v.starts[word] |= bit
	}
}

type span struct{ from, to int }

// find returns the stretches of a text that hold a value, in order and apart.
func (v *values) find(text []byte) (found []span) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if len(v.pieces) == 0 {
		return nil
	}
	covered := 0
	for i := 0; i+Shortest <= len(text); i++ {
		if word, bit := startOf(text[i:]); v.starts[word]&bit == 0 {
			continue
		}
		for end := min(i+window, len(text)); end >= i+Shortest && end > covered; end-- {
			encoded, known := v.pieces[string(text[i:end])]
			if !known || end-i < inWords && (i > 0 && isLetter(text[i-1]) || end < len(text) && isLetter(text[end])) {
				continue
			}
			next := span{i, end}
			// What is around it may be the rest of a file of secrets, and too short now to be masked by its shape.
			for encoded && next.from > covered && inBase64(text[next.from-1]) {
				next.from--
			}
			for encoded && next.to < len(text) && (inBase64(text[next.to]) || text[next.to] == '=') {
				next.to++
			}
			if last := len(found) - 1; last >= 0 && next.from <= covered {
				found[last].to = next.to
			} else {
				found = append(found, next)
			}
			covered = next.to
		}
	}
	return found
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }
func inBase64(c byte) bool { return isLetter(c) || c == '+' || c == '/' }

// maskLine spares what the journal or the runtime has put in front, which says when and by whom a line was written.
func (v *values) maskLine(line []byte) []byte {
	found := v.find(line)
	if found == nil {
		return line
	}
	done := len(logPrefix.Find(line))
	masked := slices.Clone(line[:done])
	for _, secret := range found {
		if secret.to > done {
			masked = append(append(masked, line[done:max(done, secret.from)]...), Mask...)
			done = secret.to
		}
	}
	return append(masked, line[done:]...)
}
