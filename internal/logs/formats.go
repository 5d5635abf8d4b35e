package logs

import (
	"regexp"
	"strings"
	"time"
)

// Parser gives a line's time and message. It is not ok if the line ends no message. It is for one file.
type Parser func(line string) (stamp time.Time, message string, ok bool)

// Stamp reads the time in front of a line of either format, and returns the rest.
func Stamp(line string) (stamp time.Time, rest string, ok bool) {
	first, rest, _ := strings.Cut(line, " ")
	if len(first) < len(time.DateTime) || first[4] != '-' {
		return stamp, line, false
	}
	// Whether the journal's zone has a colon depends on systemd's version.
	layout := time.RFC3339
	if sign := first[len(first)-5]; sign == '+' || sign == '-' {
		layout = "2006-01-02T15:04:05Z0700"
	}
	stamp, err := time.Parse(layout, first)
	if err != nil {
		return stamp, line, false
	}
	return stamp, rest, true
}

// Journal parses journalctl's short-iso-precise. It keeps the lines of one identifier, if it is given one.
func Journal(identifier string) Parser {
	var stamp time.Time
	var wanted bool
	return func(line string) (time.Time, string, bool) {
		// The later lines of a message are indented, and have no header.
		if strings.HasPrefix(line, " ") {
			return stamp, strings.TrimLeft(line, " "), wanted
		}
		stamp, line, wanted = Stamp(line)
		_, rest, _ := strings.Cut(line, " ")
		sender, message, _ := strings.Cut(rest, ": ")
		wanted = wanted && (identifier == "" || strings.HasPrefix(sender, identifier+"["))
		return stamp, message, wanted
	}
}

// Container parses a container's log, and joins the parts into which the runtime has cut a long line.
func Container() Parser {
	// The two streams may interleave.
	begun := map[bool][]byte{}
	return func(line string) (time.Time, string, bool) {
		stamp, rest, ok := Stamp(line)
		if !ok {
			return stamp, "", false
		}
		stream, rest, _ := strings.Cut(rest, " ")
		tag, part, _ := strings.Cut(rest, " ")
		stderr := stream == "stderr"
		if tag != "P" && len(begun[stderr]) == 0 {
			return stamp, part, true
		}
		message := append(begun[stderr], part[:min(len(part), MaxLine-len(begun[stderr]))]...)
		if begun[stderr] = message; tag == "P" {
			return stamp, "", false
		}
		begun[stderr] = message[:0]
		return stamp, string(message), true
	}
}

// RefusedSetting finds how Kubernetes' programs and etcd say that they will not start with a flag.
var RefusedSetting = regexp.MustCompile(`(?:unknown flag|flag provided but not defined): -[\w.-]+|invalid argument ".*" for "--[\w.-]+" flag.*|unrecognized feature gate: \w+`)
