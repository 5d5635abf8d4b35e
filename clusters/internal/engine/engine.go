// Package engine finds the user's Docker, or starts a private dockerd that has no route out.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
)

// Engine is a Docker engine that answers.
type Engine struct {
	// Private is true when relapse started it.
	Private bool
	Version string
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
	e, err := Users(ctx, store)
	if e == nil && err == nil {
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

func (e *Engine) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	out, err := command.Output(e.Command(ctx, "version", "--format", "{{.Server.Version}}"))
	e.Version = strings.TrimSpace(string(out))
	return err
}
