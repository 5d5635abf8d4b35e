package verdict

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const nearestLines = 3

var word = regexp.MustCompile(`[a-z]{3,}`)

// nearest keeps the lines that share most words with a pattern. Among equals, later lines come first, since a
// program's complaint is usually at the end.
type nearest struct {
	pattern *regexp.Regexp
	words   []string
	best    []scoredLine
}

type scoredLine struct {
	text  string
	score int
}

func nearTo(pattern *regexp.Regexp) *nearest {
	return &nearest{pattern: pattern, words: word.FindAllString(strings.ToLower(pattern.String()), -1)}
}

func (n *nearest) offer(place, line string) {
	lower, score := strings.ToLower(line), 0
	for _, w := range n.words {
		if strings.Contains(lower, w) {
			score++
		}
	}
	rank := slices.IndexFunc(n.best, func(other scoredLine) bool { return other.score <= score })
	if rank < 0 {
		rank = len(n.best)
	}
	if score > 0 && rank < nearestLines {
		n.best = slices.Insert(n.best, rank, scoredLine{fmt.Sprintf("%s: %.300s", place, line), score})
		n.best = n.best[:min(nearestLines, len(n.best))]
	}
}

func (n *nearest) lines() []string {
	var lines []string
	for _, line := range n.best {
		lines = append(lines, line.text)
	}
	return lines
}

// Place is a file of a result directory, and a line of it unless Line is 0.
type Place struct {
	File string
	Line int
}

var (
	pointsAtLine = regexp.MustCompile(`^(.*):(\d+)$`)
	nearLine     = regexp.MustCompile(`(?s)^(\d+)(?: of (\S+))?: (.*)`)
)

// Place is where the check's evidence is.
func (c Check) Place() Place {
	if match := pointsAtLine.FindStringSubmatch(c.Evidence); match != nil {
		line, _ := strconv.Atoi(match[2])
		return Place{match[1], line}
	}
	return Place{File: c.Evidence}
}

// Near takes one of the check's Nearest apart.
func (c Check) Near(nearest string) (Place, string) {
	match := nearLine.FindStringSubmatch(nearest)
	if match == nil {
		return c.Place(), nearest
	}
	line, _ := strconv.Atoi(match[1])
	return Place{path.Join(c.Place().File, match[2]), line}, match[3]
}
