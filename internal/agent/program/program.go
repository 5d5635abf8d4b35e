// Package program makes the importing executable act as the agent on the machines that relapse has installed it on.
package program

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/agent/elector"
	"github.com/relapse/relapse/internal/agent/hold"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// Self is the executable to copy to agent.Path.
const Self = "/proc/self/exe"

// Digest is that of Self.
var Digest = sync.OnceValues(func() (string, error) { return release.Digest(Self) })

// Dispatching here makes it work in any program that imports relapse, test binaries included.
func init() {
	if !isAgent(os.Args, agent.Path) {
		return
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// isAgent goes by the installed file, which only relapse's own machines and pods have. A name alone could be the
// importer's, and neither systemd nor a kubelet can hand on a descriptor.
func isAgent(args []string, installed string) bool {
	if len(args) == 0 || args[0] != installed {
		return false
	}
	_, err := os.Stat(installed)
	return err == nil
}

func run(args []string) error {
	if len(args) == 0 {
		go agent.KeepLogs(context.Background())
		return agent.Serve(struct {
			io.Reader
			io.WriteCloser
		}{os.Stdin, os.Stdout})
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	switch {
	case args[0] == "disk" && len(args) == 5:
		return serveDisk(ctx, args[1], args[2], args[3], args[4])
	case args[0] == "elect" && len(args) == 3:
		return elector.Run(ctx, args[1], args[2])
	case args[0] == "hold" && len(args) > 2:
		code, err := hold.Run(ctx, args[1], args[2:])
		if err == nil {
			os.Exit(code)
		}
		return err
	case args[0] == "linger":
		// It takes no notice of SIGTERM, so its pod takes the whole grace period to stop.
		return wait.Pass(context.Background(), math.MaxInt64)
	}
	return fmt.Errorf("the agent has no command %q", args)
}
