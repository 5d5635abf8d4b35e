package verdict

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/redact"
)

// Failure says why a step failed, and where its log shows that. The step's error has only its program's last line, and
// kubeadm gives the reasons of a failed preflight before that one, each as "[ERROR Check]: reason".
func Failure(files fs.FS, arm string, step evidence.Step) (words, pointer string) {
	const most = 3
	pointer = path.Join(arm, step.Log)
	lastAttempt := step.EarlierLines()
	var causes []string
	first := 0
	// Without its log, the step's error is all that is known.
	_ = logs.EachLine(files, pointer, func(number int, line []byte, _ bool) error {
		if line = bytes.TrimSpace(line); number > lastAttempt && len(causes) < most && bytes.HasPrefix(line, []byte("[ERROR ")) {
			// An old run's log may have a token, which nothing would know for one once it is cut.
			if cause := fmt.Sprintf("%.300s", redact.Text(string(line))); !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
			if first == 0 {
				first = number
			}
		}
		return nil
	})
	if first > 0 {
		pointer = fmt.Sprintf("%s:%d", pointer, first)
	}
	causes = slices.DeleteFunc(causes, func(cause string) bool { return strings.Contains(step.Error, cause) })
	return strings.Join(append(causes, step.Error), "; "), pointer
}
