package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	kindcmd "sigs.k8s.io/kind/pkg/cmd"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/role"
	"github.com/relapse/relapse/internal/agent/program"
	"github.com/relapse/relapse/internal/command"
)

const creatorName = "relapse-kind"

// kind's library takes no context and runs whatever docker is on PATH. So it runs in a child of this same
// executable, which can be killed, and whose docker is the shim. Dispatching here makes that work in any program
// that imports relapse, test binaries included.
func init() {
	settings, given := role.Given(creatorName)
	if !given {
		return
	}
	var err error
	if os.Args[0] == creatorName {
		err = create()
	} else {
		err = runShim(settings, os.Args[1:])
	}
	if err != nil {
		if failed := kindexec.RunErrorForError(err); failed != nil {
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
	// Kubeconfig is set if kind is to take all of its steps, the last of which writes that file.
	Kubeconfig string
}

func create() error {
	var r request
	if err := json.NewDecoder(os.Stdin).Decode(&r); err != nil {
		return err
	}
	provider := cluster.NewProvider(cluster.ProviderWithDocker(), cluster.ProviderWithLogger(kindcmd.NewLogger()))
	return provider.Create(r.Name,
		cluster.CreateWithV1Alpha4Config(r.Config), cluster.CreateWithNodeImage(r.Image),
		cluster.CreateWithStopBeforeSettingUpKubernetes(r.Kubeconfig == ""), cluster.CreateWithKubeconfigPath(r.Kubeconfig),
		// A node that failed to come up still has logs to give.
		cluster.CreateWithRetain(true))
}

// provision makes the network, and has kind boot the machines and write kubeadm's configuration, or do the whole job.
func (c *Cluster) provision(ctx context.Context, log io.Writer, whole bool) (err error) {
	subnet, err := c.host.Engine.CreateNetwork(ctx, c.Name)
	if err != nil {
		return err
	}
	if c.Network, err = nodes.NewNetwork(subnet, c.DualStack); err != nil {
		return err
	}
	dir, err := c.host.Cache.Scratch()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r := request{Name: c.Name, Image: c.Image, Config: c.config(whole)}
	if whole {
		r.Kubeconfig = filepath.Join(dir, "kubeconfig")
	}
	input, inputErr := json.Marshal(r)
	if err := errors.Join(inputErr, os.Symlink(program.Self, filepath.Join(dir, "docker"))); err != nil {
		return err
	}
	cmd := c.child(ctx, creatorName)
	cmd.Env = append(cmd.Env, "PATH="+dir, "KIND_EXPERIMENTAL_DOCKER_NETWORK="+c.Name)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), log, log
	return c.runChild(ctx, cmd)
}

// child prepares to run this executable as the creator or, under any other name, as the shim.
func (c *Cluster) child(ctx context.Context, args ...string) *exec.Cmd {
	cmd := command.New(ctx, program.Self)
	cmd.Args = args
	cmd.Env = slices.DeleteFunc(append([]string{}, c.host.Engine.Env...), func(variable string) bool { return strings.HasPrefix(variable, "KIND_") })
	return cmd
}

// runChild gives it the role, which each docker that the creator runs inherits.
func (c *Cluster) runChild(ctx context.Context, cmd *exec.Cmd) error {
	settings, err := json.Marshal(c.shim(ctx))
	if err != nil {
		return err
	}
	file, err := role.Give(cmd, creatorName, settings)
	if err != nil {
		return err
	}
	return errors.Join(command.Run(cmd), file.Close())
}
