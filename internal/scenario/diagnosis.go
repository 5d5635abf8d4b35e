package scenario

import (
	"slices"
	"strings"
)

// Diagnosis is how a scenario's incident shows in anybody's logs.
type Diagnosis struct {
	// Likely has the signs that tell it from every other cause, and Possible those that it shares with OtherCauses.
	// Faint has those that healthy clusters show too.
	Likely, Possible, Faint []Sign
	OtherCauses             []string
	// Confirm is a command for the user's node.
	Confirm, Remedy string
	// ConfirmedIf says which result of Confirm shows the incident. It may be empty.
	ConfirmedIf string
}

// Signs has all of them, the likely ones first and the faint ones last.
func (d Diagnosis) Signs() []Sign { return slices.Concat(d.Likely, d.Possible, d.Faint) }

// Sign is symptoms that all have to be seen, each in any of the logs.
type Sign []Symptom

// Symptom is phrases that one message has, in any order. The first is the one that is searched for.
type Symptom []string

const (
	phraseGap = "..."
	// ShortestPhrase is how many letters and digits a symptom's first phrase needs. Fewer would be in any log.
	ShortestPhrase = 12
	// LongestSymptom is in bytes.
	LongestSymptom = 300
)

var diagnosisFields = []string{"likely", "possible", "faint", "otherCauses", "confirm", "confirmedIf", "remedy"}

// Letters returns the ASCII letters and digits of a text in lower case, which is all that a symptom goes by.
func Letters(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'A' <= r && r <= 'Z':
			return r - 'A' + 'a'
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			return r
		}
		return -1
	}, text)
}

func (v Value) diagnosis() *Diagnosis {
	if !v.Given() {
		return nil
	}
	m := v.mapping("field", diagnosisFields...)
	d := &Diagnosis{
		Likely: m.Optional("likely").signs(), Possible: m.Optional("possible").signs(), Faint: m.Optional("faint").signs(),
		OtherCauses: Each(m.Optional("otherCauses").OneOrMore(), Value.prose),
		Confirm:     m.Required("confirm").prose(), Remedy: m.Required("remedy").prose(),
	}
	if result := m.Optional("confirmedIf"); result.Given() {
		d.ConfirmedIf = result.prose()
	}
	switch {
	case len(d.Signs()) == 0:
		v.Failf("diagnosis needs a symptom under likely, possible or faint")
	case len(d.Signs()) > len(d.Likely) && len(d.OtherCauses) == 0:
		v.Failf("diagnosis needs otherCauses, to say what else gives the symptoms that are not under likely")
	}
	return d
}

func (v Value) signs() []Sign {
	return Each(v.Items("a symptom"), func(item Value) Sign {
		sign := Each(item.OneOrMore(), Value.symptom)
		if len(sign) == 0 {
			item.Failf("a symptom must not be empty")
		}
		return sign
	})
}

func (v Value) symptom() Symptom {
	text := v.prose()
	phrases := Each(strings.Split(text, phraseGap), strings.TrimSpace)
	switch {
	case v.Saved():
	case len(text) > LongestSymptom:
		v.Failf("a symptom of %d bytes is over the limit of %d", len(text), LongestSymptom)
	case len(Letters(phrases[0])) < ShortestPhrase:
		v.Failf("the symptom %s needs %d ASCII letters or digits before any %s", Quote(text), ShortestPhrase, phraseGap)
	}
	return phrases
}
