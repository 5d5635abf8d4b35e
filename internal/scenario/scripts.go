package scenario

import "regexp"

const (
	// maxScript is well below what Linux lets one argument have.
	maxScript = 64 << 10
)

var (
	variableName = regexp.MustCompile(`^[A-Z][A-Z0-9_]{0,63}$`)
	// takenVariable is one that relapse or bash gives a meaning, or that relapse may.
	takenVariable = regexp.MustCompile(`^(?:(?:CP|WORKER|SPARE)_\d+|(?:RELAPSE|BASH|LD_|LC_|COMP_|HIST|EPOCH).*|` +
		`KUBECONFIG|PATH|HOME|IFS|ENV|LANG|SHELLOPTS|SHLVL|(?:OLD)?PWD|PPID|E?UID|GROUPS|S?RANDOM|SECONDS|LINENO|FUNCNAME|PIPESTATUS|DIRSTACK|OPTIND|HOSTNAME)$`)
)

// Script reads bash.
func (v Value) Script() string {
	text := v.Scalar()
	if len(text) > v.reader.limit(maxScript) {
		v.Failf("%s is longer than the limit of %s", v.name, shortSize(maxScript))
	}
	return text
}

// Variable reads the name of one that a script may set.
func (v Value) Variable() string {
	name := v.Matching(variableName, "a variable's name in capitals, such as OLD_UID")
	if takenVariable.MatchString(name) {
		v.Failf("%s %s would replace a variable that commands rely on", v.name, name)
	}
	return name
}
