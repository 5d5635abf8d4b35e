package manifests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/shell"
)

// Advice is a pod that several files define, and how to leave it with one.
type Advice struct {
	Pod
	// Keep is NAME.yaml if that file defines the pod, and otherwise the winner.
	Keep string `json:"keep"`
	// BlocksUpgrade is set when the file that kubeadm rewrites is shadowed.
	BlocksUpgrade bool `json:"blocksUpgrade"`
	// Command is a shell line that moves the other files out of the directory.
	// It is empty when Keep is a link that the move would break.
	Command string `json:"command"`
}

// Advise returns advice for each conflict in a report from Scan. It looks at
// the file system to find an unused destination, and changes nothing.
func Advise(r Report) []Advice {
	advice := []Advice{}
	destination := shell.Word(unusedSibling(r.Dir))
	for _, pod := range r.Conflicts() {
		a := Advice{Pod: pod, Keep: pod.Winner.File}
		conventional := pod.Name + ".yaml"
		if slices.ContainsFunc(pod.Shadowed, func(d Definition) bool { return d.File == conventional }) {
			a.Keep = conventional
			a.BlocksUpgrade = pod.managedByKubeadm()
		}

		var paths, words []string
		for _, d := range pod.definitions() {
			if d.File != a.Keep {
				path := filepath.Join(r.Dir, d.File)
				paths, words = append(paths, path), append(words, shell.Word(path))
			}
		}
		if !linksThrough(filepath.Join(r.Dir, a.Keep), paths) {
			a.Command = fmt.Sprintf("mkdir -p %s && mv -n %s %[1]s/", destination, strings.Join(words, " "))
		}
		advice = append(advice, a)
	}
	return advice
}

// definitions returns the winner, then the shadowed definitions.
func (p Pod) definitions() []Definition {
	return append([]Definition{p.Winner}, p.Shadowed...)
}

// unusedSibling names a directory that does not exist yet, so that moved files
// keep their names and meet no earlier backup.
func unusedSibling(dir string) string {
	path := dir + ".duplicates"
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = fmt.Sprintf("%s.duplicates-%d", dir, n)
	}
}

// linksThrough reports whether path is a symbolic link that leads to or through
// one of others, whose directories must have their links resolved.
func linksThrough(path string, others []string) bool {
	const maxHops = 40 // Linux follows no more
	for range maxHops {
		target, err := os.Readlink(path)
		if err != nil {
			return false
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + string(filepath.Separator) + target
		}
		dir, name := filepath.Split(target)
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return false
		}
		if path = filepath.Join(dir, name); slices.Contains(others, path) {
			return true
		}
	}
	return false
}
