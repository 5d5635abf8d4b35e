package clusters

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/wait"
)

// Own is what a user brings to a cluster that is not Managed.
type Own struct {
	// Kubeadm is laid over the provider's configuration. It may be nil.
	Kubeadm *kubeadm.Config
	Files   []File
	Images  []Image
	// CNI has the manifests that replace the provider's pod network, in which PodSubnetName stands for the pods' range.
	// That is PodSubnet, if it is given.
	CNI, PodSubnet string
	// ExternalEtcd runs etcd as a service of each control plane, which kubeadm is only told of.
	ExternalEtcd bool
}

// PodSubnetName is for Own.CNI.
const PodSubnetName = "${POD_SUBNET}"

// Shapes reports whether a cluster's state depends on it. Images are brought anew at each start.
func (o Own) Shapes() bool {
	return o.Kubeadm != nil || len(o.Files) > 0 || o.CNI != "" || o.ExternalEtcd
}

// File is on its nodes before kubeadm runs. With no Nodes it is on all.
type File struct {
	Path, Content string
	Mode          fs.FileMode
	Nodes         []string
}

// Image has the path of an archive, or else a name that the engine or a registry knows.
type Image struct{ Archive, Name string }

// passing is what an apply meets when it comes too soon after the objects that it needs, or while the API restarts.
var passing = regexp.MustCompile(`no matches for kind|failed calling webhook|connection refused|could not find the requested resource|serviceaccount "[^"]*" not found|unable to handle the request|EOF`)

// ApplyAll applies manifests in one call, which it repeats while some wait for others. The server merges them, since
// kubectl's annotation has no room for a large definition.
func ApplyAll(ctx context.Context, node Node, manifests string, log io.Writer) error {
	return wait.Until(ctx, "kubectl apply", 2*time.Second, func(ctx context.Context) error {
		var complaints bytes.Buffer
		args := Until(ctx, Kubectl("apply", "--server-side", "--force-conflicts", "--filename=-"))
		err := node.Exec(ctx, Command{Args: args, Stdin: strings.NewReader(manifests), Stdout: log, Stderr: &complaints})
		_, _ = log.Write(complaints.Bytes()) // The log's own errors come to light when it is closed.
		if err != nil && !passing.Match(complaints.Bytes()) {
			return wait.GiveUp(err)
		}
		return err
	})
}
