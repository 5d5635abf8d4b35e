package scenario

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse/relapse/internal/redact"
)

// learnSecrets has redaction learn the secrets of a file, and returns the scalars that are wholly one.
func learnSecrets(root *yaml.Node) []*yaml.Node {
	// The \S+ after a --token is no token, so only what a pattern spells out is looked at.
	patterns := map[*yaml.Node]string{}
	eachText(root, func(field string, text *yaml.Node) {
		if textKinds[field] == pattern {
			patterns[text], text.Value = text.Value, literalsOf(text.Value)
		}
	})
	secrets, whole := redact.InYAML(root)
	for text, value := range patterns {
		text.Value = value
	}
	redact.Learn(secrets...)
	return whole
}

// literalsOf has a line for each stretch of a pattern that matches only itself. A dot counts, as few escape theirs.
func literalsOf(pattern string) string {
	var text strings.Builder
	var write func(*syntax.Regexp)
	write = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpLiteral:
			text.WriteString(string(re.Rune))
		case syntax.OpAnyCharNotNL:
			text.WriteByte('.')
		case syntax.OpConcat:
			for _, sub := range re.Sub {
				write(sub)
			}
		default:
			for _, sub := range re.Sub {
				text.WriteByte('\n')
				write(sub)
			}
			text.WriteByte('\n')
		}
	}
	// Without its flag, a pattern that ignores case keeps the letters as they were typed.
	parsed, err := syntax.Parse(strings.ReplaceAll(pattern, "(?i)", ""), syntax.Perl)
	if err != nil {
		return pattern
	}
	write(parsed)
	return text.String()
}

// maskPattern leaves a pattern that has no secret as it is. Of any other it keeps what it can.
func maskPattern(pattern string) string {
	secret := func(pattern string) bool {
		literals := strings.ReplaceAll(literalsOf(pattern), redact.Mask, "\n")
		return redact.HasLearned([]byte(pattern)) || redact.Text(literals) != literals
	}
	if !secret(pattern) {
		return pattern
	}
	mask := regexp.QuoteMeta(redact.Mask)
	masked := strings.ReplaceAll(redact.Text(pattern), redact.Mask, mask)
	if compiled, err := regexp.Compile(masked); err != nil || compiled.MatchString("") || secret(masked) {
		return mask
	}
	return masked
}

// Redacted returns the plan's file as it is saved: in UTF-8, with aliases expanded and each secret masked where it
// stands. It has no comments, since nothing tells which of them hold a secret.
func (p Plan) Redacted() ([]byte, error) {
	root, err := p.redactedTree()
	if err != nil {
		return nil, err
	}
	return encode(root)
}

func (p Plan) redactedTree() (*yaml.Node, error) {
	r := newReader(p.ID())
	r.keepStyles, r.saved = true, true
	root := r.document(p.Source)
	if err := r.err(); err != nil {
		return nil, err
	}
	r.unquotePatches(root)
	redact.MaskAll(root, learnSecrets(root))
	eachText(root, func(field string, text *yaml.Node) {
		if textKinds[field] == pattern {
			redact.SetText(text, maskPattern(text.Value))
		} else {
			redact.SetText(text, redact.Text(text.Value))
		}
	})
	return root, nil
}

// AsSaved returns the plan that whoever opens a run of this one gets.
func (p Plan) AsSaved() (Plan, error) {
	root, err := p.redactedTree()
	if err != nil {
		return p, err
	}
	return p.reread(root, true)
}

// reread returns the plan with the texts that a changed tree of its file has.
func (p Plan) reread(root *yaml.Node, saved bool) (Plan, error) {
	r := newReader(p.ID())
	r.saved = saved
	p.flatten(root)
	s := r.root("a scenario", root).scenario(p.Source)
	if err := r.err(); err != nil {
		return p, err
	}
	read := s.Plans[0]
	read.Case, read.Default, read.Dir, read.Binaries = p.Case, p.Default, p.Dir, p.Binaries
	return read, nil
}

// CheckUnmasked refuses a plan whose file is a run's saved copy, since its masks would reach the cluster as values.
func (p Plan) CheckUnmasked() (err error) {
	root := newReader(p.ID()).document(p.Source)
	if root == nil {
		return nil // It has been read before, or there would be no plan.
	}
	p.flatten(root)
	eachText(root, func(field string, text *yaml.Node) {
		masked := strings.Contains(text.Value, redact.Mask) || strings.Contains(text.Value, regexp.QuoteMeta(redact.Mask))
		if masked && err == nil && textKinds[field] != prose {
			err = fmt.Errorf("%s, line %d: %s has %s where a secret was: put a value of your own there, or take one from secrets", p.ID(), text.Line, field, redact.Mask)
		}
	})
	return err
}
