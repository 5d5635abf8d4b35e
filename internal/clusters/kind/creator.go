package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	kindcmd "sigs.k8s.io/kind/pkg/cmd"
	"sigs.k8s.io/kind/pkg/exec"

	"github.com/relapse/relapse/internal/agent/program"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
)

const creatorName = "relapse-kind"

// kind's library takes no context and runs whatever docker is on PATH. So it runs in a child of this same
// executable, which can be killed, and whose docker is the shim. Dispatching here makes that work in any program
// that imports relapse, test binaries included.
func init() {
	settings := os.Getenv(shimVariable)
	if settings == "" {
		return
	}
	var err error
	if os.Args[0] == creatorName {
		err = create()
	} else {
		err = runShim(settings, os.Args[1:])
	}
	if err != nil {
		if failed := exec.RunErrorForError(err); failed != nil {
			fmt.Fprintf(os.Stderr, "%s\n", failed.Output)
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

type request struct {
	Name, Image string
	Config      *v1alpha4.Cluster
}

func create() error {
	var r request
	if err := json.NewDecoder(os.Stdin).Decode(&r); err != nil {
		return err
	}
	provider := cluster.NewProvider(cluster.ProviderWithDocker(), cluster.ProviderWithLogger(kindcmd.NewLogger()))
	return provider.Create(r.Name,
		cluster.CreateWithV1Alpha4Config(r.Config), cluster.CreateWithNodeImage(r.Image),
		cluster.CreateWithStopBeforeSettingUpKubernetes(true),
		// A node that failed to come up still has logs to give.
		cluster.CreateWithRetain(true))
}

// provision has kind boot the machines and write kubeadm's configuration.
func (c *Cluster) provision(ctx context.Context, store *cache.Cache, log io.Writer) (err error) {
	dir, err := store.Scratch()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.Symlink(program.Self, filepath.Join(dir, "docker")); err != nil {
		return err
	}
	input, inputErr := json.Marshal(request{Name: c.Name, Image: c.Image, Config: c.config()})
	settings, settingsErr := json.Marshal(c.shim())
	if err := errors.Join(inputErr, settingsErr); err != nil {
		return err
	}
	cmd := command.New(ctx, program.Self)
	cmd.Args[0] = creatorName
	cmd.Env = append(slices.DeleteFunc(slices.Clone(c.engine.Env), func(variable string) bool { return strings.HasPrefix(variable, "KIND_") }),
		"PATH="+dir, "KIND_EXPERIMENTAL_DOCKER_NETWORK="+c.Name, shimVariable+"="+string(settings))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), log, log
	return command.Run(cmd)
}
