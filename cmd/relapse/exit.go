package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// exitCode is an error that ends the program with that code and prints nothing. Any other error is bad usage or input.
type exitCode int

const (
	exitUnexpected  exitCode = 1
	exitUsage       exitCode = 2
	exitEnvironment exitCode = 3

	// These are git bisect run's, to which every other code from 1 to 127 also means bad.
	exitGitBad   exitCode = 1
	exitGitSkip  exitCode = 125
	exitGitAbort exitCode = 128
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// environmentError prints trouble with the host, if there was any, and gives the exit code for it.
func environmentError(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	cmd.PrintErrln("relapse:", err)
	return exitEnvironment
}

// exitWith is nil for 0.
func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return exitCode(code)
}
