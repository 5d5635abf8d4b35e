package capd

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestCreateLeavesWhatIsThere(t *testing.T) {
	const manifest = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s, namespace: a, labels: {%s: b}}\n---\n"
	a := api{fake.NewClientBuilder().Build()}
	for _, text := range []string{fmt.Sprintf(manifest, "one", "other"), fmt.Sprintf(manifest+manifest, "one", ofProviders[0], "two", ofProviders[0])} {
		if err := a.create(t.Context(), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	var managers appsv1.DeploymentList
	if err := a.List(t.Context(), &managers, ofProviders); err != nil || len(managers.Items) != 1 || managers.Items[0].Name != "two" {
		t.Errorf("got %v, %v", managers, err)
	}
}

func TestARefusalIsNotTriedAgain(t *testing.T) {
	answers := []error{apierrors.NewInternalError(errors.New("failed calling webhook")), apierrors.NewBadRequest("denied"), nil}
	a := api{interceptor.NewClient(fake.NewClientBuilder().Build(), interceptor.Funcs{
		Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
			defer func() { answers = answers[1:] }()
			return answers[0]
		},
	})}
	synctest.Test(t, func(t *testing.T) {
		if err := a.patch(t.Context(), nil, ""); !apierrors.IsBadRequest(err) || len(answers) != 1 {
			t.Errorf("got %v, with %d answers left", err, len(answers))
		}
	})
}
