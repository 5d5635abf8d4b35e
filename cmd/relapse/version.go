package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/artifacts"
)

// version is the module's as the go tool stamps it: a tag, or the time and the hash of a commit.
func version() string {
	module := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(info.Main.Version, module)
	}
	return fmt.Sprintf("%s, %s, %s/%s, format version %d", module, runtime.Version(), runtime.GOOS, runtime.GOARCH, artifacts.FormatVersion)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print which relapse this is", Args: cobra.NoArgs, Example: "  relapse version",
		Run: func(cmd *cobra.Command, _ []string) { cmd.Println("relapse version", version()) },
	}
}
