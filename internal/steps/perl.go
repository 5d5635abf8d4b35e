package steps

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// perlPattern is an RE2 pattern written again from its parse tree, since Perl reads much of RE2's syntax otherwise.
type perlPattern struct {
	text string
	// wide is true if it can match more than ASCII, so that Perl has to read characters and not bytes.
	wide bool
	// differs is true if it or a loop in it can match nothing, after which the two go on in different ways.
	differs bool
}

func toPerl(pattern *regexp.Regexp) (p perlPattern) {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return perlPattern{differs: true}
	}
	p.differs = nullable(tree)
	text := p.write(tree)
	p.text = text
	return p
}

var anchors = map[syntax.Op]string{
	syntax.OpBeginLine: `(?<![^\n])`, syntax.OpEndLine: `(?m:$)`, syntax.OpBeginText: `\A`, syntax.OpEndText: `\z`,
	syntax.OpWordBoundary: `(?a:\b)`, syntax.OpNoWordBoundary: `(?a:\B)`, syntax.OpEmptyMatch: `(?:)`,
}

func (p *perlPattern) write(re *syntax.Regexp) string {
	var parts []string
	for _, sub := range re.Sub {
		parts = append(parts, p.write(sub))
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			ranges := []rune{r, r}
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			parts = append(parts, p.class(ranges))
		}
		return strings.Join(parts, "")
	case syntax.OpCharClass, syntax.OpNoMatch:
		return p.class(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		p.wide = true
		return map[bool]string{true: `(?s:.)`, false: `.`}[re.Op == syntax.OpAnyChar]
	case syntax.OpCapture, syntax.OpConcat:
		return strings.Join(parts, "")
	case syntax.OpAlternate:
		return "(?:" + strings.Join(parts, "|") + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		p.differs = p.differs || nullable(re.Sub[0])
		return repeat(re, parts[0])
	}
	return anchors[re.Op]
}

func repeat(re *syntax.Regexp, text string) string {
	if sub := re.Sub[0]; len(sub.Sub) > 0 || sub.Op == syntax.OpLiteral && len(sub.Rune) > 1 {
		text = "(?:" + text + ")"
	}
	count := fmt.Sprintf("{%d,%d}", re.Min, re.Max)
	if re.Max < 0 {
		count = fmt.Sprintf("{%d,}", re.Min)
	}
	text += map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?", syntax.OpRepeat: count}[re.Op]
	if re.Flags&syntax.NonGreedy != 0 {
		text += "?"
	}
	return text
}

// class takes the first and the last character of each range.
func (p *perlPattern) class(ranges []rune) string {
	if len(ranges) == 0 {
		return `(?:(?!))`
	}
	p.wide = p.wide || slices.Max(ranges) > unicode.MaxASCII
	if len(ranges) == 2 && ranges[0] == ranges[1] {
		return character(ranges[0], `\.+*?()|[]{}^$`)
	}
	const special = `\[]^-:.=`
	text := "["
	for pair := range slices.Chunk(ranges, 2) {
		if text += character(pair[0], special); pair[1] > pair[0] {
			text += "-" + character(pair[1], special)
		}
	}
	return text + "]"
}

func character(r rune, special string) string {
	switch {
	case r < ' ' || r > '~':
		return fmt.Sprintf(`\x{%x}`, r)
	case strings.ContainsRune(special, r):
		return `\` + string(r)
	}
	return string(r)
}

// nullable reports whether a pattern can match without taking a character.
func nullable(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, nullable)
	case syntax.OpStar, syntax.OpQuest:
		return true
	}
	return re.Op == syntax.OpRepeat && re.Min == 0 || !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !nullable(sub) })
}
