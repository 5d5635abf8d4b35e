package difference

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Level is how grave a program holds its line to be.
type Level int

// The levels, from the least grave.
const (
	Info Level = iota
	Warning
	Error
	Fatal
)

func (l Level) String() string { return [...]string{"info", "warning", "error", "fatal"}[l] }

// message is a line of a log without its header.
type message struct {
	level Level
	// words are what it says, and cause is its error if it has that in a field.
	words, cause string
	// fields are the rest of a structured line of klog.
	fields string
}

// maxMessage is how much of a line is looked at.
const maxMessage = 8 << 10

// parse reads klog's text, JSON as etcd writes it, logfmt as containerd does, and plain text.
func parse(line string) message {
	if len(line) > maxMessage {
		line = strings.Clone(line[:maxMessage]) // A message that is kept would keep all of it.
	}
	line = strings.TrimSpace(line)
	if level, rest, ok := klogHeader(line); ok {
		if words, fields, quoted := cutQuoted(rest); quoted {
			return message{level, words, cmp.Or(field(fields, " err="), field(fields, " failures=")), fields}
		}
		return message{level: level, words: rest}
	}
	if words := field(line, `"msg":`); strings.HasPrefix(line, "{") && words != "" {
		return message{level: levelOf(field(line, `"level":`)), words: words, cause: field(line, `"error":`)}
	}
	if words := field(line, " msg="); strings.HasPrefix(line, "time=") && words != "" {
		return message{level: levelOf(field(line, " level=")), words: words, cause: field(line, " error=")}
	}
	first, _, _ := strings.Cut(strings.TrimLeft(line[:min(len(line), 12)], "["), " ")
	m := message{level: levelOf(strings.ToLower(strings.TrimRight(first, ":]"))), words: line}
	// klog and etcd have levels for that. A program that prints a bare error is ending with it.
	if m.level == Error && !strings.HasPrefix(line, "[ERROR]") {
		m.level = Fatal
	}
	return m
}

// klogHeader takes off "E0102 15:04:05.000000 123 file.go:12] ".
func klogHeader(line string) (level Level, rest string, ok bool) {
	if len(line) < len("E0102 15:04:05.") || line[5] != ' ' || line[8] != ':' || line[14] != '.' {
		return Info, line, false
	}
	_, rest, ok = strings.Cut(line, "] ")
	severity := strings.IndexByte("IWEF", line[0])
	return Level(severity), rest, ok && severity >= 0
}

func levelOf(name string) Level {
	switch name {
	case "warn", "warning":
		return Warning
	case "error":
		return Error
	case "fatal", "panic":
		return Fatal
	}
	return Info
}

func cutQuoted(text string) (value, rest string, ok bool) {
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil || quoted[0] != '"' {
		return "", text, false
	}
	value, err = strconv.Unquote(quoted)
	return value, text[len(quoted):], err == nil
}

func field(line, key string) string {
	_, rest, _ := strings.Cut(line, key)
	if value, _, ok := cutQuoted(rest); ok {
		return value
	}
	value, _, _ := strings.Cut(rest, " ")
	return value
}

// kind is the same for lines that say the same of other objects: how it begins, and the end of its chain of errors.
func (m message) kind() string {
	whole := m.words
	if m.cause != "" {
		whole += ": " + m.cause
	}
	first, _, _ := strings.Cut(whole, ": ")
	last := ""
	if i := strings.LastIndex(whole, ": "); i >= 0 && (m.level > Info || m.cause != "") {
		last = whole[i+2:]
	}
	return m.level.String() + " " + shape(first, 8) + ": " + shape(last, 5)
}

var (
	klogField = regexp.MustCompile(` ([\w.]+)=("(?:[^"\\]|\\.)*"|\S*)`)
	// routine are the fields of the cause, and those that a controller adds to each of its lines.
	routine = []string{"err", "failures", "logger", "controller", "controllerGroup", "controllerKind", "namespace", "name", "reconcileID", "Cluster", "KubeadmControlPlane"}
)

func (m message) String() string {
	text := m.words
	if m.cause != "" {
		text += ": " + m.cause
	}
	for _, f := range klogField.FindAllStringSubmatch(m.fields, -1) {
		if !slices.Contains(routine, f[1]) {
			text += f[0]
		}
	}
	return text
}
