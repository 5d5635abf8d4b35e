package clusters

import (
	"path"

	"github.com/relapse/relapse/internal/release"
)

// Staged is where a node has a file of a release that it does not run yet.
func Staged(version release.Version, file string) string {
	return path.Join("/kind/relapse", version.String(), file)
}

// Install is the command that puts staged programs in place.
func Install(version release.Version, programs ...string) []string {
	args := []string{"install", "--target-directory=/usr/bin"}
	for _, program := range programs {
		args = append(args, Staged(version, program))
	}
	return args
}
