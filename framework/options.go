package framework

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/relapse/relapse/internal/cache"
)

// Options say where a Runner keeps things.
type Options struct {
	// Artifacts is the directory that gets the JUnit file and one directory per run.
	Artifacts string
	// Cache is the directory for binaries, images and the private engine.
	Cache string
	// KeepClusters leaves clusters running, for relapse clean to remove.
	KeepClusters bool
	// Progress gets one line per step. It may be nil.
	Progress io.Writer
}

// OptionsFromEnv reads ARTIFACTS, RELAPSE_CACHE and SKIP_RESOURCE_CLEANUP, and checks RELAPSE_CACHE_LIMIT.
func OptionsFromEnv() (Options, error) {
	keep, err := strconv.ParseBool(cmp.Or(os.Getenv("SKIP_RESOURCE_CLEANUP"), "false"))
	if err != nil {
		return Options{}, fmt.Errorf("SKIP_RESOURCE_CLEANUP is %q: want true or false", os.Getenv("SKIP_RESOURCE_CLEANUP"))
	}
	if _, err := cache.DefaultLimit(); err != nil {
		return Options{}, err
	}
	dir, err := cache.DefaultDir()
	return Options{Artifacts: cmp.Or(os.Getenv("ARTIFACTS"), "_artifacts"), Cache: dir, KeepClusters: keep}, err
}
