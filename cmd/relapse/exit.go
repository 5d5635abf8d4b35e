package main

import "fmt"

// exitCode is an error that ends the program with that code and prints nothing.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }
