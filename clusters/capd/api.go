package capd

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/relapse/relapse/internal/wait"
)

// api is the management cluster's. It calls nothing of Cluster API's test framework, whose helpers assert through the
// importer's global Gomega and know only one API version.
type api struct{ client.Client }

// ofProviders selects what Cluster API's providers have installed.
var ofProviders = client.HasLabels{"cluster.x-k8s.io/provider"}

func openAPI(config *rest.Config) (api, error) {
	scheme := runtime.NewScheme()
	schemeErr := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme))
	config.UserAgent, config.QPS, config.WarningHandler = "relapse", -1, rest.NoWarnings{}
	c, err := client.New(config, client.Options{Scheme: scheme})
	return api{c}, errors.Join(schemeErr, err)
}

// apply creates or replaces each object of a YAML stream, in order.
func (a api) apply(ctx context.Context, manifests []byte) error {
	objects, err := yaml.ToUnstructured(manifests)
	for _, object := range objects {
		err = errors.Join(err, a.createOrUpdate(ctx, &object))
	}
	return err
}

func (a api) createOrUpdate(ctx context.Context, object *unstructured.Unstructured) error {
	const strict = client.FieldValidation("Strict")
	existing := object.DeepCopy()
	if err := a.Get(ctx, client.ObjectKeyFromObject(object), existing); apierrors.IsNotFound(err) {
		return a.Create(ctx, object, strict)
	} else if err != nil {
		return err
	}
	object.SetResourceVersion(existing.GetResourceVersion())
	return a.Update(ctx, object, strict)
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

// patch does nothing to an object that is gone. It tries again while a webhook cannot be reached, as the Service of
// one follows a new pod only after a moment.
func (a api) patch(ctx context.Context, object client.Object, merge string) error {
	return wait.For(ctx, "a webhook", time.Second, time.Minute, func(ctx context.Context) error {
		err := a.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(merge)))
		if apierrors.IsInternalError(err) {
			return err
		}
		return wait.GiveUp(client.IgnoreNotFound(err))
	})
}
