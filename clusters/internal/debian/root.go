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
		if os.Geteuid() != 0 {
			// Its files belong to subordinate user ids, so only it can remove them, and it needs the time to.
			cmd.WaitDelay = 30 * time.Second
			return command.RunGroup(cmd, syscall.SIGTERM)
		}
		// As root it mounts /proc, /sys and /dev/shm in its chroot. In a namespace those mounts die with it,
		// so removing what an interrupted build left cannot reach the host's.
		cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
		// Packages' scripts run as root there. In these they cannot signal the host's processes or rename it,
		// and none outlives mmdebstrap.
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS
		// mount would also make /run/mount on the host.
		cmd.Env = append(cmd.Env, "TMPDIR="+dir, "LIBMOUNT_UTAB=/dev/null")
		return command.Run(cmd)
	})
	return filepath.Join(dir, "root.tar"), err
}
