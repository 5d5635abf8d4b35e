// Package engine finds the user's Docker, or starts a private dockerd that has no route out.
package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/wait"
)

// Engine is a Docker engine that answers.
type Engine struct {
	// Private is true when relapse started it.
	Private bool
	Version string
	// Setup is what Describe said of the user's engine as it was opened.
	Setup string
	// Client is the path of the docker program, and Env the whole environment that points it at this engine.
	Client string
	Env    []string
	// Run marks the objects that this process makes.
	Run string

	// owner marks objects as made from this cache, so that users who share an engine leave each other alone.
	owner string
	close func(context.Context) error
	// end gives up the mark that shows the run to be alive.
	end func()
	// networks keeps clusters that start together from taking each other's subnets.
	networks sync.Mutex
}

// Users returns the user's own engine, or nil if none answers.
// One that DOCKER_HOST names must answer, since running elsewhere would be a surprise.
func Users(ctx context.Context, store *cache.Cache) (*Engine, error) {
	client, err := exec.LookPath("docker")
	if err == nil {
		e := &Engine{Client: client, Env: os.Environ(), owner: store.Owner()}
		if err = e.ping(ctx); err == nil {
			return e, nil
		}
	}
	if os.Getenv("DOCKER_HOST") != "" {
		return nil, fmt.Errorf("the engine that DOCKER_HOST names does not answer, so start it or unset DOCKER_HOST: %w", err)
	}
	return nil, ctx.Err()
}

// Open returns the user's engine if one answers, and otherwise starts the private one.
// With keep, a private engine outlives this process.
func Open(ctx context.Context, store *cache.Cache, keep bool) (*Engine, error) {
	if err := host.RunsClusters(); err != nil {
		return nil, err
	}
	e, err := Users(ctx, store)
	if e != nil {
		e.Setup, err = e.Describe(ctx)
	} else if err == nil {
		e, err = openPrivate(ctx, store, keep)
	}
	if err != nil {
		return nil, err
	}
	if err := e.begin(store); err != nil {
		return nil, errors.Join(err, e.Close(ctx))
	}
	return e, nil
}

// Close stops the engine if this process started it and was not asked to keep it.
func (e *Engine) Close(ctx context.Context) error {
	if e.end != nil {
		defer e.end()
	}
	if e.close == nil {
		return nil
	}
	return e.close(ctx)
}

// Command prepares a docker command against this engine.
func (e *Engine) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := command.New(ctx, e.Client, args...)
	cmd.Env = slices.Clone(e.Env)
	return cmd
}

// Docker runs one, and returns what it printed without the space around that.
func (e *Engine) Docker(ctx context.Context, args ...string) (string, error) {
	out, err := command.Output(e.Command(ctx, args...))
	return strings.TrimSpace(string(out)), err
}

func (e *Engine) ping(ctx context.Context) (err error) {
	ctx, cancel := wait.Within(ctx, 10*time.Second)
	defer cancel()
	e.Version, err = e.Docker(ctx, "version", "--format", "{{.Server.Version}}")
	return err
}

// Dial connects to the engine's API. It goes through the docker program, which knows every way of reaching an engine.
// The connection ends with ctx at the latest.
func (e *Engine) Dial(ctx context.Context) (net.Conn, error) {
	// Unlike pipes, a socket can end one direction alone.
	pair, err := socketPair()
	if err != nil {
		return nil, err
	}
	near, far := os.NewFile(uintptr(pair[0]), "engine"), os.NewFile(uintptr(pair[1]), "engine")
	defer func() { _ = errors.Join(near.Close(), far.Close()) }()
	cmd := e.Command(ctx, "system", "dial-stdio")
	cmd.Stdin, cmd.Stdout = far, far
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // The connection's reader learns of the end.
	return net.FileConn(near)
}
