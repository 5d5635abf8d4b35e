package artifacts

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/redact"
)

var errHasSecret = errors.New("it has a secret")

// RedactAgain masks, in an arm's directory, the values that were learned only after they had been written. A step can
// print a password before a Secret shows that it is one.
func (e Evidence) RedactAgain() error {
	files := os.DirFS(string(e.Dir))
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || name == SealFile || name == evidence.MatchesFile {
			return err
		}
		err = logs.EachLine(files, name, func(_ int, line []byte, _ bool) error {
			if len(line) == logs.MaxLine || redact.HasLearned(line) {
				return errHasSecret
			}
			return nil
		})
		if !errors.Is(err, errHasSecret) {
			return err
		}
		saved, err := files.Open(name)
		if err != nil {
			return err
		}
		return errors.Join(e.replace(name, func(out io.Writer) error { return redactFile(out, name, saved) }), saved.Close())
	})
}

// Import saves a file of an arm that was redacted by other rules, or by none.
func (e Evidence) Import(name string, saved io.Reader) error {
	if recoders[name] == nil {
		return e.CopyLog(name, saved)
	}
	return e.replace(name, func(out io.Writer) error { return redactFile(out, name, saved) })
}

// recoders are for the files in JSON, which have to keep their names and their syntax.
var recoders = map[string]func(io.Writer, io.Reader) error{
	evidence.RecordFile: recode[evidence.Record](EncodeJSON), evidence.TimelineFile: recode[evidence.Event](encodeLine),
	evidence.BeforeFile: recode[evidence.State](EncodeJSON), evidence.AfterFile: recode[evidence.State](EncodeJSON),
}

func redactFile(out io.Writer, name string, saved io.Reader) error {
	if recode := recoders[name]; recode != nil {
		return recode(out, saved)
	}
	redactor := redactorOf(name, out)
	_, err := io.Copy(redactor, saved)
	return errors.Join(err, redactor.Close())
}

// recode passes on as text all from a value that is damaged, so that the copy is judged to be damaged too.
func recode[T any](encode func(io.Writer, any) error) func(io.Writer, io.Reader) error {
	return func(out io.Writer, saved io.Reader) error {
		for decoder := json.NewDecoder(saved); ; {
			var value T
			if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return redactLines(out, io.MultiReader(decoder.Buffered(), saved))
			}
			if err := encode(out, value); err != nil {
				return err
			}
		}
	}
}
