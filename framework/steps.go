package framework

import "github.com/relapse/relapse/internal/custom"

// Step is a step written in Go, which scenario files name in custom or, if it has Confirm and Undo, in customFault.
// T takes the file's with, by its fields' yaml tags or lower-case names. Each function has to return once its context has ended.
type Step[T any] = custom.Step[T]

// Node is the node that the file gives such a step.
type Node = custom.Node

// RegisterStep adds a step to this program. Call it before Select.
func RegisterStep[T any](name string, step Step[T]) error { return custom.Register(name, step) }
