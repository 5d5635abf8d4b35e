package runs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// confined is a directory whose links cannot lead out of it. It opens only regular files and directories, since a FIFO
// or a device may never answer. Reading fails once ctx has ended, which stops all that works through a large result.
type confined struct {
	ctx context.Context
	dir string
}

// Files reads a directory as a Run's Files do.
func Files(ctx context.Context, dir string) fs.FS { return confined{ctx, dir} }

var errIrregular = errors.New("not a regular file")

func (c confined) Open(name string) (fs.File, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errIrregular}
	}
	// A FIFO that has taken the file's place since then must not block either.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return cancellable{file, c.ctx}, nil
}

type cancellable struct {
	fs.ReadDirFile
	ctx context.Context
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.ReadDirFile.Read(p)
}

// maxRead bounds each file that is read whole.
const maxRead = 32 << 20

func readBounded(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxRead+1))
	if len(data) > maxRead {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxRead>>20)
	}
	return data, err
}
