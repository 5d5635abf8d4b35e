package images

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/host"
)

// compilerMiB leaves a margin: for a node's programs a compiler needs up to 360 MiB, and the linker 580.
const compilerMiB = 1024

// compilers is how many may run at once. Go would start one for each core, however little memory there is.
func compilers(cores int, availableMiB uint64) int {
	return max(1, min(cores, int(availableMiB/compilerMiB)))
}

func goTool(ctx context.Context, dir string, args ...string) ([]byte, error) {
	if err := needGo(); err != nil {
		return nil, err
	}
	rooms, err := goRooms(ctx, dir)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(dir, "tmp")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = host.Guard(ctx, rooms, func(ctx context.Context) error {
		cmd := command.New(ctx, "go", args...)
		cmd.Dir, cmd.Stdout = dir, &out
		cmd.Env = append(cmd.Env, "CGO_ENABLED=0", "GOWORK=off", "GOOS="+platform.OS, "GOARCH="+platform.Architecture, "GOTMPDIR="+scratch,
			// A compiler soon exits, so it collects garbage only as it nears its share of memory.
			"GOGC=400", "GOMEMLIMIT="+strconv.Itoa(compilerMiB*3/4)+"MiB",
			"GOMAXPROCS="+strconv.Itoa(compilers(runtime.GOMAXPROCS(0), host.AvailableMiB())))
		return command.RunGroup(cmd, syscall.SIGKILL)
	})
	return out.Bytes(), errors.Join(err, os.RemoveAll(scratch))
}

// goRooms are Go's own caches, which need not be on the disk of relapse's.
func goRooms(ctx context.Context, dir string) (rooms []host.Room, err error) {
	cmd := command.New(ctx, "go", "env", "-json", "GOCACHE", "GOMODCACHE")
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "GOWORK=off")
	out, err := command.Output(cmd)
	if err != nil {
		return nil, err
	}
	var dirs map[string]string
	if err := json.Unmarshal(out, &dirs); err != nil {
		return nil, fmt.Errorf("reading go env: %w", err)
	}
	for variable, dir := range dirs {
		// A cache that is filled beforehand and mounted read-only has no free space, and needs none.
		if !errors.Is(unix.Access(dir, unix.W_OK), unix.EROFS) {
			rooms = append(rooms, host.Room{Dir: dir, MiB: host.ReserveMiB, Variable: variable})
		}
	}
	return rooms, nil
}

func needGo() error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("go is not on PATH: install it from https://go.dev/dl, or set RELAPSE_REGISTRY_MIRROR to a registry that has the images")
	}
	return nil
}
