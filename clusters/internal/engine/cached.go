package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/host"
)

func (e *Engine) has(ctx context.Context, object cache.Object) bool {
	return command.Run(e.Command(ctx, object.Kind, "inspect", object.Name)) == nil
}

// RemoveObject removes an image or a volume, if the engine has it. It refuses one that a container uses.
func (e *Engine) RemoveObject(ctx context.Context, object cache.Object) error {
	if !e.has(ctx, object) {
		return ctx.Err()
	}
	return command.Run(e.Command(ctx, object.Kind, "rm", object.Name))
}

// EnsureImage streams an image's archive into the engine, unless it is there.
func (e *Engine) EnsureImage(ctx context.Context, store *cache.Cache, tag string, write func(io.Writer) error) error {
	object := cache.Object{Kind: "image", Name: tag}
	_, version, _ := strings.Cut(tag, ":")
	return store.Ensure(ctx, "loaded-"+version, object, func() bool { return e.has(ctx, object) }, func() (int64, error) {
		if !e.has(ctx, object) {
			if err := host.Guard(ctx, e.rooms(ctx), func(ctx context.Context) error { return e.load(ctx, write) }); err != nil {
				return 0, err
			}
		}
		size, err := e.Docker(ctx, "image", "inspect", "--format={{.Size}}", tag)
		if err != nil {
			return 0, err
		}
		return strconv.ParseInt(size, 10, 64)
	})
}

// rooms has the disk of the engine's images and volumes, if this host can see it.
func (e *Engine) rooms(ctx context.Context) []host.Room {
	dir, err := e.Docker(ctx, "info", "--format={{.DockerRootDir}}")
	if _, unseen := os.Stat(dir); err != nil || unseen != nil || host.EngineIsElsewhere() {
		return nil
	}
	room := host.Room{Dir: dir, MiB: host.ReserveMiB, Variable: "Docker's data-root"}
	if e.Private {
		room.Variable = "RELAPSE_CACHE"
	}
	return []host.Room{room}
}

func (e *Engine) load(ctx context.Context, write func(io.Writer) error) error {
	cmd, content := e.Command(ctx, "load", "--quiet"), archive.Pipe(write)
	cmd.Stdin = content
	return errors.Join(command.Run(cmd), content.Close())
}

// EnsureVolume returns the volume with this name and these inputs, calling fill if there is none. The containers that
// fill makes have to belong to the cluster of the volume's name. It returns the size of what it wrote.
func (e *Engine) EnsureVolume(ctx context.Context, store *cache.Cache, name string, inputs []string, fill func(ctx context.Context, volume string) (int64, error)) (string, error) {
	id, err := store.ID(ctx)
	if err != nil {
		return "", err
	}
	object := cache.Object{Kind: "volume", Name: "relapse-" + name + "-" + cache.Key(append([]string{e.owner, id}, inputs...)...)}
	// After a prune, the next container that mounts it makes it again, empty and with no label.
	filled := func() bool {
		out, _ := e.Docker(ctx, "volume", "inspect", "--format={{.Labels}}", object.Name)
		return strings.Contains(out, e.owner)
	}
	// One cache may serve both engines, and what was finished in one may be half done in the other.
	entry := name + "-shared"
	if e.Private {
		entry = name + "-private"
	}
	return object.Name, store.Ensure(ctx, entry, object, filled, func() (int64, error) {
		// A run that was killed may have left it half filled.
		_, err := e.remove(ctx, map[string]string{ownerLabel: e.owner, clusterLabel: object.Name}, containers)
		if err := errors.Join(err, e.RemoveObject(ctx, object)); err != nil {
			return 0, err
		}
		if err := command.Run(e.Command(ctx, append([]string{"volume", "create", object.Name}, e.LabelFlags(object.Name)...)...)); err != nil {
			return 0, err
		}
		var size int64
		err = host.Guard(ctx, e.rooms(ctx), func(ctx context.Context) (err error) {
			size, err = fill(ctx, object.Name)
			return err
		})
		return size, errors.Join(err, e.RemoveMachines(context.WithoutCancel(ctx), object.Name))
	})
}
