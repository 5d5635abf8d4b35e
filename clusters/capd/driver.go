package capd

import (
	"context"
	"errors"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Driver is the management cluster's API.
type Driver interface {
	// Apply creates or replaces each object of a YAML stream, in order.
	Apply(ctx context.Context, manifests []byte) error
	// Managers returns the Deployments of Cluster API's providers.
	Managers(ctx context.Context) ([]*appsv1.Deployment, error)
	// Objects returns those of a namespace whose kind a provider defines.
	Objects(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error)
	// List returns the JSON list of a kind's objects in a namespace.
	List(ctx context.Context, of Ref) ([]byte, error)
	// MergePatch does nothing to an object that is gone.
	MergePatch(ctx context.Context, object Ref, patch string) error
}

// Ref names an object, or without a Name all of its kind.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// NewDriver is set by package driver. controller-runtime adds a flag to the program that links it, so a program has
// to ask for that.
var NewDriver func(transport http.RoundTripper) (Driver, error)

// CheckDriver says what a program lacks for CAPD.
func CheckDriver() error {
	if NewDriver == nil {
		return errors.New(`this program cannot run provider capd: add import _ "github.com/relapse/relapse/framework/capd"`)
	}
	return nil
}
