package debian

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/progress"
)

// Suite is the Debian release that images are made from.
const Suite = "bookworm"

// usualTime is what a root adds to a set-up on two cores.
const usualTime = 15 * time.Second

var mmdebstrap = Need{"mmdebstrap", "mmdebstrap"}

// Root describes a root filesystem.
type Root struct {
	Name     string
	Variant  string
	Packages []string
	// Script runs inside the root once its packages are installed.
	Script string
}

// CanBuild says what to install if no root filesystem can be made on this host.
func CanBuild() error {
	const otherwise = ", or set RELAPSE_REGISTRY_MIRROR to a registry that has the images"
	if _, err := Missing(mmdebstrap); err != nil {
		return fmt.Errorf("%w%s", err, otherwise)
	}
	var lacking []string
	if keyrings, _ := filepath.Glob("/usr/share/keyrings/debian-archive-keyring.*"); len(keyrings) == 0 {
		lacking = append(lacking, "debian-archive-keyring")
	}
	if os.Geteuid() != 0 && (Toolbox{}).Find("newuidmap") == "" {
		lacking = append(lacking, "uidmap")
	}
	if len(lacking) > 0 {
		return fmt.Errorf("mmdebstrap cannot work here: run sudo apt-get install %s%s", strings.Join(lacking, " "), otherwise)
	}
	return nil
}

func (r Root) args() []string {
	// A build that is cut short is thrown away, so dpkg need not sync each file.
	args := []string{"--variant=" + r.Variant, "--include=" + strings.Join(r.Packages, ","), "--dpkgopt=force-unsafe-io"}
	if r.Script != "" {
		args = append(args, `--customize-hook=chroot "$1" sh -ec "$RELAPSE_SCRIPT"`)
	}
	return args
}

func (r Root) inputs() []string { return append([]string{Suite, r.Script}, r.args()...) }

// Cached reports whether Build would need no tool.
func (r Root) Cached(store *cache.Cache) bool { return store.Has(r.Name, r.inputs()) }

// Build returns the path of the root filesystem's tar archive.
func (r Root) Build(ctx context.Context, store *cache.Cache) (string, error) {
	dir, err := store.Get(ctx, r.Name, r.inputs(), func(dir string) error {
		defer progress.Expect(ctx, usualTime)()
		tools, err := Provide(ctx, store, mmdebstrap)
		if err != nil {
			return err
		}
		cmd := command.New(ctx, tools.Find(mmdebstrap.Program), append(r.args(), Suite, filepath.Join(dir, "root.tar"))...)
		cmd.Env = append(cmd.Env, "RELAPSE_SCRIPT="+r.Script)
		if os.Geteuid() != 0 {
			// Its files belong to subordinate user ids, so only it can remove them, and it needs the time to.
			cmd.WaitDelay = 30 * time.Second
			return command.RunGroup(cmd, syscall.SIGTERM)
		}
		// As root it mounts /proc, /sys and /dev/shm in its chroot. In a namespace those mounts die with it,
		// so removing what an interrupted build left cannot reach the host's.
		// Packages' scripts run as root there. They cannot signal the host's processes or rename it, and none
		// outlives mmdebstrap.
		command.Isolate(cmd)
		// mount would also make /run/mount on the host.
		cmd.Env = append(cmd.Env, "TMPDIR="+dir, "LIBMOUNT_UTAB=/dev/null")
		return command.Run(cmd)
	})
	if err != nil && ctx.Err() == nil {
		err = errors.Join(err, CanBuild())
	}
	return filepath.Join(dir, "root.tar"), err
}
