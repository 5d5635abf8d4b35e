package kind

import (
	"encoding/json"
	"fmt"
	"os"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	kindcmd "sigs.k8s.io/kind/pkg/cmd"
	"sigs.k8s.io/kind/pkg/exec"
)

const (
	self        = "/proc/self/exe"
	creatorName = "relapse-kind"
)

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
	Name, Image, Kubeconfig string
	Config                  *v1alpha4.Cluster
}

func create() error {
	var r request
	if err := json.NewDecoder(os.Stdin).Decode(&r); err != nil {
		return err
	}
	provider := cluster.NewProvider(cluster.ProviderWithDocker(), cluster.ProviderWithLogger(kindcmd.NewLogger()))
	return provider.Create(r.Name,
		cluster.CreateWithV1Alpha4Config(r.Config), cluster.CreateWithNodeImage(r.Image),
		cluster.CreateWithKubeconfigPath(r.Kubeconfig),
		// A node that failed to come up still has logs to give.
		cluster.CreateWithRetain(true))
}
