// Package driver reaches a management cluster with controller-runtime's client.
//
// It calls nothing of Cluster API's test framework, whose helpers assert through the importer's global Gomega and know
// only one API version.
package driver

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/relapse/relapse/clusters/capd"
	"github.com/relapse/relapse/internal/wait"
)

func init() { capd.NewDriver = open }

// ofProviders selects what Cluster API's providers have installed.
var ofProviders = client.HasLabels{"cluster.x-k8s.io/provider"}

type driver struct{ client client.Client }

func open(transport http.RoundTripper) (capd.Driver, error) {
	scheme := runtime.NewScheme()
	schemeErr := errors.Join(appsv1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme))
	config := &rest.Config{Host: "https://kubernetes", Transport: transport, UserAgent: "relapse", QPS: -1, WarningHandler: rest.NoWarnings{}}
	c, err := client.New(config, client.Options{Scheme: scheme})
	return &driver{c}, errors.Join(schemeErr, err)
}

func (d *driver) Apply(ctx context.Context, manifests []byte) error {
	objects, err := yaml.ToUnstructured(manifests)
	for _, object := range objects {
		err = errors.Join(err, d.createOrUpdate(ctx, &object))
	}
	return err
}

func (d *driver) createOrUpdate(ctx context.Context, object *unstructured.Unstructured) error {
	const strict = client.FieldValidation("Strict")
	existing := object.DeepCopy()
	if err := d.client.Get(ctx, client.ObjectKeyFromObject(object), existing); apierrors.IsNotFound(err) {
		return d.client.Create(ctx, object, strict)
	} else if err != nil {
		return err
	}
	object.SetResourceVersion(existing.GetResourceVersion())
	return d.client.Update(ctx, object, strict)
}

func (d *driver) Managers(ctx context.Context) (found []*appsv1.Deployment, err error) {
	var list appsv1.DeploymentList
	err = d.client.List(ctx, &list, ofProviders)
	for _, deployment := range list.Items {
		if deployment.DeletionTimestamp.IsZero() {
			found = append(found, &deployment)
		}
	}
	return found, err
}

func (d *driver) Objects(ctx context.Context, namespace string) (found []*unstructured.Unstructured, err error) {
	var definitions apiextensionsv1.CustomResourceDefinitionList
	if err := d.client.List(ctx, &definitions, ofProviders); err != nil {
		return nil, err
	}
	for _, definition := range definitions.Items {
		// The API takes no definition without a stored version, and that one needs no webhook to convert it.
		spec := definition.Spec
		stored := slices.IndexFunc(spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })
		list, err := d.list(ctx, capd.Ref{APIVersion: spec.Group + "/" + spec.Versions[stored].Name, Kind: spec.Names.Kind, Namespace: namespace})
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			found = append(found, &object)
		}
	}
	return found, nil
}

func (d *driver) list(ctx context.Context, of capd.Ref) (*unstructured.UnstructuredList, error) {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(of.APIVersion)
	list.SetKind(of.Kind)
	return list, d.client.List(ctx, list, client.InNamespace(of.Namespace))
}

func (d *driver) List(ctx context.Context, of capd.Ref) ([]byte, error) {
	list, err := d.list(ctx, of)
	if err != nil {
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
