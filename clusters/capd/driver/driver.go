// Package driver reaches a management cluster through Cluster API's test framework, and turns that framework's
// failed assertions into errors. Nothing else imports Cluster API.
//
// It uses only the parts that work on every release. The framework's typed helpers know one API version, and end the
// program unless a Ginkgo spec is running.
package driver

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/relapse/relapse/clusters/capd"
	"github.com/relapse/relapse/internal/wait"
)

func init() { capd.NewDriver = open }

// kubeconfig is there because the framework insists on a file. The keys stay in the transport.
const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "management",
"clusters": [{"name": "management", "cluster": {"server": "https://kubernetes"}}],
"contexts": [{"name": "management", "context": {"cluster": "management"}}]}`

type driver struct {
	proxy   framework.ClusterProxy
	client  client.Client
	scratch string
}

// gomegaInUse guards the fail handler, of which a process has one.
var gomegaInUse sync.Mutex

// edge runs code of the framework, and returns the assertion that stopped it.
func edge(call func() error) (err error) {
	gomegaInUse.Lock()
	defer gomegaInUse.Unlock()
	// Outside a test there is no handler, and Gomega refuses to intercept without one.
	defer func(own gomega.Gomega) { gomega.Default = own }(gomega.Default)
	gomega.Default = gomega.NewGomega(func(string, ...int) {})
	failure := gomega.InterceptGomegaFailure(func() { err = call() })
	return errors.Join(failure, err)
}

func open(transport http.RoundTripper, scratch string) (capd.Driver, error) {
	path := filepath.Join(scratch, "kubeconfig")
	if err := os.WriteFile(path, []byte(kubeconfig), 0o600); err != nil {
		return nil, err
	}
	// Without a logger controller-runtime prints a stack trace. This does nothing in a program that has set its own.
	log.SetLogger(logr.Discard())
	d := &driver{scratch: scratch}
	return d, edge(func() error {
		scheme := runtime.NewScheme()
		framework.TryAddDefaultSchemes(scheme)
		d.proxy = framework.NewClusterProxy("management", path, scheme, framework.WithRESTConfigModifier(func(config *rest.Config) {
			config.Transport, config.QPS, config.WarningHandler = transport, -1, rest.NoWarnings{}
		}))
		d.client = d.proxy.GetClient()
		return nil
	})
}

func (d *driver) Close() error { return os.RemoveAll(d.scratch) }

func (d *driver) Apply(ctx context.Context, manifests []byte) error {
	return edge(func() error { return d.proxy.CreateOrUpdate(ctx, manifests) })
}

// lister keeps its errors from the framework, which would retry for minutes whatever the context says, or fail the
// running Ginkgo spec.
type lister struct {
	client client.Client
	err    error
}

func (l *lister) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if l.err == nil {
		l.err = l.client.List(ctx, list, options...)
	}
	return nil
}

func (d *driver) Managers(ctx context.Context) (found []*appsv1.Deployment, err error) {
	l := &lister{client: d.client}
	err = edge(func() error {
		found = framework.GetControllerDeployments(ctx, framework.GetControllerDeploymentsInput{Lister: l})
		return l.err
	})
	return found, err
}

func (d *driver) Objects(ctx context.Context, namespace string) (found []*unstructured.Unstructured, err error) {
	l := &lister{client: d.client}
	err = edge(func() error {
		found = framework.GetCAPIResources(ctx, framework.GetCAPIResourcesInput{Lister: l, Namespace: namespace})
		return l.err
	})
	return found, err
}

func (d *driver) List(ctx context.Context, of capd.Ref) ([]byte, error) {
	var list unstructured.UnstructuredList
	list.SetAPIVersion(of.APIVersion)
	list.SetKind(of.Kind)
	if err := d.client.List(ctx, &list, client.InNamespace(of.Namespace)); err != nil {
		return nil, err
	}
	return list.MarshalJSON()
}

func objectOf(ref capd.Ref) client.Object {
	var object unstructured.Unstructured
	object.SetAPIVersion(ref.APIVersion)
	object.SetKind(ref.Kind)
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Name)
	return &object
}

// write tries again while a webhook cannot be reached, as the Service of one follows a new pod only after a moment.
func write(ctx context.Context, call func() error) (err error) {
	unreachable := wait.For(ctx, "a webhook", time.Second, time.Minute, func(context.Context) error {
		if err = client.IgnoreNotFound(call()); apierrors.IsInternalError(err) {
			return err
		}
		return nil
	})
	return cmp.Or(unreachable, err)
}

func (d *driver) MergePatch(ctx context.Context, ref capd.Ref, patch string) error {
	return write(ctx, func() error {
		return d.client.Patch(ctx, objectOf(ref), client.RawPatch(types.MergePatchType, []byte(patch)))
	})
}
