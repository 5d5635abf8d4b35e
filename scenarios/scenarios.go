// Package scenarios holds the built-in scenario files.
package scenarios

import "embed"

// Files has NAME/scenario.yaml and NAME/README.md for each scenario.
//
//go:embed */scenario.yaml */README.md
var Files embed.FS
