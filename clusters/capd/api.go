package capd

import (
	"context"
	"errors"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	builtIn "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/relapse/relapse/internal/wait"
)

// api is that of the managers' cluster. It calls nothing of Cluster API's test framework, whose helpers assert through the
// importer's global Gomega and know only one API version.
type api struct{ client.Client }

// ofProviders selects what Cluster API's providers have installed.
var ofProviders = client.HasLabels{"cluster.x-k8s.io/provider"}

func openAPI(config *rest.Config) (api, error) {
	scheme := runtime.NewScheme()
	schemeErr := errors.Join(builtIn.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme))
	config.UserAgent, config.QPS, config.WarningHandler = "relapse", -1, rest.NoWarnings{}
	c, err := client.New(config, client.Options{Scheme: scheme})
	return api{c}, errors.Join(schemeErr, err)
}

// create makes each object of a YAML stream that is not there yet, in order.
func (a api) create(ctx context.Context, manifests []byte) error {
	objects, err := yaml.ToUnstructured(manifests)
	for i := 0; i < len(objects) && err == nil; i++ {
		err = write(ctx, func(ctx context.Context) error {
			return client.IgnoreAlreadyExists(a.Create(ctx, &objects[i], client.FieldValidation("Strict")))
		})
	}
	return err
}

func ref(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return &object
}

// list returns the objects with the kind and the namespace of a ref.
func (a api) list(ctx context.Context, like *unstructured.Unstructured) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(like.GroupVersionKind())
	err := a.List(ctx, &list, client.InNamespace(like.GetNamespace()))
	return list.Items, err
}

// patch does nothing to an object that is gone.
func (a api) patch(ctx context.Context, object client.Object, merge string) error {
	return write(ctx, func(ctx context.Context) error {
		return client.IgnoreNotFound(a.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(merge))))
	})
}

// write tries until the API has taken or refused a change. A webhook's Service follows a new pod only after a moment.
func write(ctx context.Context, change func(context.Context) error) error {
	return wait.For(ctx, "the managers' API", 500*time.Millisecond, time.Minute, func(ctx context.Context) error {
		err := change(ctx)
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) {
			return wait.GiveUp(err)
		}
		return err
	})
}
