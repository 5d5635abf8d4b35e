// Package faults injects faults into nodes, and confirms each with a probe of its own.
package faults

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/relapse/relapse/internal/clusters"
)

// Fault is a change to a node.
type Fault interface {
	Inject(ctx context.Context, log io.Writer) error
	// Confirm looks at the node afresh and says what shows that the fault is there.
	Confirm(ctx context.Context) (string, error)
}

// CopyFile copies a file inside a node.
type CopyFile struct {
	Node     clusters.Node
	From, To string
}

// Inject uses cp, as an administrator would, so that the kubelet sees the same file events.
func (f CopyFile) Inject(ctx context.Context, log io.Writer) error {
	return f.Node.Exec(ctx, clusters.Command{Args: []string{"cp", "--no-target-directory", "--", f.From, f.To}, Stdout: log, Stderr: log})
}

// Confirm reads both files back.
func (f CopyFile) Confirm(ctx context.Context) (string, error) {
	var sums [2]string
	for i, path := range []string{f.From, f.To} {
		hash := sha256.New()
		if err := f.Node.Exec(ctx, clusters.Command{Args: []string{"cat", "--", path}, Stdout: hash}); err != nil {
			return "", err
		}
		sums[i] = fmt.Sprintf("%.6x", hash.Sum(nil))
	}
	if sums[0] != sums[1] {
		return "", fmt.Errorf("%s differs from %s", f.To, f.From)
	}
	return fmt.Sprintf("%s has the content of %s (sha256 %s)", f.To, f.From, sums[0]), nil
}

// RemoveFile removes a file from a node. It is an error if the file is not there.
type RemoveFile struct {
	Node clusters.Node
	Path string
}

// Inject removes the file.
func (f RemoveFile) Inject(ctx context.Context, log io.Writer) error {
	return f.Node.Exec(ctx, clusters.Command{Args: []string{"rm", "--", f.Path}, Stdout: log, Stderr: log})
}

// Confirm checks that nothing has put it back.
func (f RemoveFile) Confirm(ctx context.Context) (string, error) {
	if _, err := clusters.Output(ctx, f.Node, "test", "!", "-e", f.Path); err != nil {
		return "", fmt.Errorf("%s may still be there: %w", f.Path, err)
	}
	return f.Path + " is gone", nil
}
