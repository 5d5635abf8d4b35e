package nightly

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"regexp"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/redact"
)

// CanWrite asks beforehand whether Write would refuse, as files of the user's are in its way.
func CanWrite(dir string) error {
	return errors.Join(
		artifacts.Dir(dir).CanWriteJUnit(),
		artifacts.CanReplace(filepath.Join(dir, SummaryFile), isSummary),
		artifacts.CanReplace(filepath.Join(dir, HistoryFile), isHistory),
	)
}

// Write puts the JUnit file, the summary and the history into a directory.
func (m Merged) Write(dir string) error {
	var history bytes.Buffer
	// A history of no nights is still a list, by which isHistory knows it.
	if err := artifacts.EncodeJSON(&history, History{artifacts.FormatVersion, append([]Night{}, m.History.Nights...)}); err != nil {
		return err
	}
	return errors.Join(
		m.writeJUnit(dir),
		artifacts.ReplaceWith(filepath.Join(dir, SummaryFile), isSummary, []byte(redact.Text(m.Markdown()))),
		artifacts.ReplaceWith(filepath.Join(dir, HistoryFile), isHistory, history.Bytes()),
	)
}

// writeJUnit lets the night take the place of an earlier merge and of its runs' own suites. Those go from the shards'
// files below dir too, which a CI service that reads every junit*.xml there would count a second time.
func (m Merged) writeJUnit(dir string) error {
	replaced, below := []string{""}, map[artifacts.Dir]bool{}
	for _, run := range m.runs {
		replaced = append(replaced, filepath.Base(absolute(run)))
		root := filepath.Dir(absolute(run))
		if relative, err := filepath.Rel(absolute(dir), root); err == nil && relative != "." && filepath.IsLocal(relative) {
			below[artifacts.Dir(root)] = true
		}
	}
	if err := artifacts.Dir(dir).WriteJUnit(m.JUnit(), replaced...); err != nil {
		return err
	}
	var err error
	for root := range below {
		if root.HasJUnit() {
			err = errors.Join(err, root.WriteJUnit(nil, replaced...))
		}
	}
	return err
}

// summary matches to the end, so one to which a user has added notes is theirs.
var summary = regexp.MustCompile(`^## relapse, .*\n\n` + regexp.QuoteMeta(tableHead) + `(?:\| .*\n)*$`)

func isSummary(old io.Reader) bool {
	text, err := io.ReadAll(io.LimitReader(old, maxFile))
	return err == nil && summary.Match(text)
}

func isHistory(old io.Reader) bool {
	var history History
	decoder := json.NewDecoder(io.LimitReader(old, maxFile))
	decoder.DisallowUnknownFields()
	return decoder.Decode(&history) == nil && history.FormatVersion > 0 && history.Nights != nil
}
