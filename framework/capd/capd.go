// Package capd lets a program run scenarios whose provider is capd, and gives a live cluster's ClusterProxy.
// Importing it is enough for the first:
//
//	import _ "github.com/relapse/relapse/framework/capd"
//
// It is apart from package framework because Cluster API's test framework, which it links, defines the flag
// -kubeconfig and Ginkgo's flags on flag.CommandLine.
package capd

import (
	"context"
	"errors"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	capi "sigs.k8s.io/cluster-api/test/framework"

	_ "github.com/relapse/relapse/clusters/capd" // It registers itself.
	"github.com/relapse/relapse/framework"
)

// kubeconfig is there because a ClusterProxy insists on a file. The keys stay in the transport.
const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "relapse",
"clusters": [{"name": "relapse", "cluster": {"server": "https://kubernetes"}}],
"contexts": [{"name": "relapse", "context": {"cluster": "relapse"}}]}`

// ClusterProxy returns the proxy of a live cluster or of its Management, with Cluster API's default scheme. Dispose of it.
//
// A proxy asserts through the global Gomega, so call this from a spec. Its kubeconfig file has no keys, and so is of
// no use to kubectl or clusterctl.
func ClusterProxy(ctx context.Context, cluster *framework.Cluster) (capi.ClusterProxy, error) {
	if cluster == nil {
		return nil, errors.New("there is no such cluster: only a scenario on capd has a management cluster")
	}
	config, err := cluster.RESTConfig(ctx)
	if err != nil {
		return nil, err
	}
	return newProxy(cluster.Arm, config)
}

func newProxy(name string, config *rest.Config) (capi.ClusterProxy, error) {
	file, err := os.CreateTemp("", "relapse-kubeconfig-")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(kubeconfig)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()))
	}
	scheme := runtime.NewScheme()
	capi.TryAddDefaultSchemes(scheme)
	return proxy{capi.NewClusterProxy(name, file.Name(), scheme, capi.WithRESTConfigModifier(func(c *rest.Config) { c.Transport = config.Transport }))}, nil
}

type proxy struct{ capi.ClusterProxy }

func (p proxy) Dispose(ctx context.Context) {
	p.ClusterProxy.Dispose(ctx)
	_ = os.Remove(p.GetKubeconfigPath()) // Dispose has no error, and the file has no secret.
}
