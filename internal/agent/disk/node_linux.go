package disk

import (
	"context"
	"path"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

const (
	// Nothing else changes the backing files, so cached pages stay good. On many
	// kernels the flush in close waits for a sync of the same file, which would
	// hold up readers.
	openFlags = fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH

	fsyncDataOnly = 1 // FUSE_FSYNC_FDATASYNC
)

// node is a file or directory that passes through to the backing one.
type node struct {
	*fs.LoopbackNode
	mountpoint string
	faults     *faults
}

var _ interface {
	fs.NodeWrapChilder
	fs.NodeOpener
	fs.NodeCreater
	fs.NodeOpendirHandler
	fs.NodeWriter
	fs.NodeCopyFileRanger
	fs.NodeFsyncer
} = (*node)(nil)

func (n *node) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	return &node{child.(*fs.LoopbackNode), n.mountpoint, n.faults}
}

// currentPath follows renames. An unlinked file has no path but is still on
// the disk, so it counts as the mountpoint.
func (n *node) currentPath() string {
	relative := ""
	for inode := n.EmbeddedInode(); !inode.IsRoot(); {
		name, parent := inode.Parent()
		if parent == nil {
			return n.mountpoint
		}
		relative, inode = path.Join(name, relative), parent
	}
	return path.Join(n.mountpoint, relative)
}

func (n *node) failing() bool {
	fault, _ := n.faults.on(n.currentPath())
	return fault.Fail
}

func (n *node) sync(ctx context.Context, flush func() syscall.Errno) syscall.Errno {
	thread, known := fuse.FromContext(ctx)
	who := caller{ctx.Done(), func() bool { return known && killed(thread.Pid) }}
	return n.faults.sync(who, n.currentPath, flush)
}

func (n *node) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	file, _, errno := n.LoopbackNode.Open(ctx, flags)
	return file, openFlags, errno
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	inode, file, _, errno := n.LoopbackNode.Create(ctx, name, flags, mode, out)
	return inode, file, openFlags, errno
}

func (n *node) Write(ctx context.Context, file fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	if n.failing() {
		return 0, syscall.EIO
	}
	return file.(fs.FileWriter).Write(ctx, data, offset)
}

func (n *node) CopyFileRange(ctx context.Context, from fs.FileHandle, fromOffset uint64, target *fs.Inode, to fs.FileHandle, toOffset, length, flags uint64) (uint32, syscall.Errno) {
	if target.Operations().(*node).failing() {
		return 0, syscall.EIO
	}
	return n.LoopbackNode.CopyFileRange(ctx, from, fromOffset, target, to, toOffset, length, flags)
}

func (n *node) Fsync(ctx context.Context, file fs.FileHandle, flags uint32) syscall.Errno {
	return n.sync(ctx, func() syscall.Errno {
		backing := file.(*fs.LoopbackFile)
		// The library would make this a full fsync, which is slower.
		if fd, ok := backing.PassthroughFd(); ok && flags&fsyncDataOnly != 0 {
			return fs.ToErrno(syscall.Fdatasync(fd))
		}
		return backing.Fsync(ctx, flags)
	})
}

func (n *node) OpendirHandle(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	dir, fuseFlags, errno := n.LoopbackNode.OpendirHandle(ctx, flags)
	if errno != 0 {
		return nil, 0, errno
	}
	return &directory{dir.(backingDirectory), n}, fuseFlags, 0
}

type backingDirectory interface {
	fs.FileReaddirenter
	fs.FileSeekdirer
	fs.FileReleasedirer
	fs.FileFsyncdirer
}

// directory is an open directory. The library syncs it without asking its node.
type directory struct {
	backingDirectory
	node *node
}

func (d *directory) Fsyncdir(ctx context.Context, flags uint32) syscall.Errno {
	return d.node.sync(ctx, func() syscall.Errno { return d.backingDirectory.Fsyncdir(ctx, flags) })
}
