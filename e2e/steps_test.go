package e2e

import (
	"context"

	"github.com/relapse/relapse/framework"
)

type file struct {
	Path string
}

// touch is a fault written as a user would write one.
var touch = framework.Step[file]{
	Run: func(ctx context.Context, node framework.Node, with file) error {
		_, err := node.Exec(ctx, nil, "touch", with.Path)
		return err
	},
	Confirm: func(ctx context.Context, node framework.Node, with file) (bool, error) {
		found, err := node.Exec(ctx, nil, "find", "/root", "-path", with.Path)
		return len(found) > 0, err
	},
	Undo: func(ctx context.Context, node framework.Node, with file) error {
		_, err := node.Exec(ctx, nil, "rm", with.Path)
		return err
	},
}
