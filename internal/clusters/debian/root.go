package debian

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
)

// Suite is the Debian release that images are made from.
const Suite = "bookworm"

// Mmdebstrap is what making a root filesystem needs.
var Mmdebstrap = Need{"mmdebstrap", "mmdebstrap"}

// Root describes a root filesystem.
type Root struct {
	Name     string
	Variant  string
	Packages []string
	// Script runs inside the root once its packages are installed.
	Script string
}

// Build returns the path of the root filesystem's tar archive.
func (r Root) Build(ctx context.Context, store *cache.Cache) (string, error) {
	args := []string{"--variant=" + r.Variant, "--include=" + strings.Join(r.Packages, ",")}
	if r.Script != "" {
		args = append(args, `--customize-hook=chroot "$1" sh -ec "$RELAPSE_SCRIPT"`)
	}
	dir, err := store.Get(ctx, r.Name, append([]string{Suite, r.Script}, args...), func(dir string) error {
		tools, err := Provide(ctx, store, Mmdebstrap)
		if err != nil {
			return err
		}
		cmd := command.New(ctx, tools.Find(Mmdebstrap.Program), append(args, Suite, filepath.Join(dir, "root.tar"))...)
		cmd.Env = append(cmd.Env, "RELAPSE_SCRIPT="+r.Script)
		if os.Geteuid() == 0 {
			// As root it mounts /proc, /sys and /dev in its chroot. In a namespace those mounts die with it,
			// so removing what an interrupted build left cannot reach the host's.
			cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
			// mount would also make /run/mount on the host.
			cmd.Env = append(cmd.Env, "TMPDIR="+dir, "LIBMOUNT_UTAB=/dev/null")
		} else {
			// Its files belong to subordinate user ids, so only it can remove them.
			cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
			cmd.WaitDelay = 30 * time.Second
		}
		return command.Run(cmd)
	})
	return filepath.Join(dir, "root.tar"), err
}
