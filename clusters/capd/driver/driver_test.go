package driver

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

type refusing struct{}

func (refusing) RoundTrip(*http.Request) (*http.Response, error) { return nil, errors.New("refused") }

// No fail handler is registered here, so any assertion through the global Gomega would panic.
func TestAnAPIThatIsDownGivesErrors(t *testing.T) {
	d, err := open(refusing{})
	if err != nil {
		t.Fatal(err)
	}
	_, managersErr := d.Managers(t.Context())
	_, objectsErr := d.Objects(t.Context(), "a")
	for _, err := range []error{managersErr, objectsErr, d.Apply(t.Context(), []byte("apiVersion: v1\nkind: Namespace\n"))} {
		if err == nil || !strings.Contains(err.Error(), "refused") {
			t.Errorf("got %v", err)
		}
	}
}

func TestApplyCreatesOrReplaces(t *testing.T) {
	const manifest = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s, namespace: a, labels: {%s: b}}\n---\n"
	d := &driver{client: fake.NewClientBuilder().Build()}
	for _, text := range []string{fmt.Sprintf(manifest+manifest, "one", "other", "two", "other"), fmt.Sprintf(manifest, "two", ofProviders[0])} {
		if err := d.Apply(t.Context(), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	if managers, err := d.Managers(t.Context()); err != nil || len(managers) != 1 || managers[0].Name != "two" {
		t.Errorf("got %v, %v", managers, err)
	}
}

func TestOnlyAnUnreachableWebhookIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := []error{apierrors.NewInternalError(errors.New("failed calling webhook")), apierrors.NewBadRequest("denied"), nil}
		err := write(t.Context(), func() error {
			defer func() { answers = answers[1:] }()
			return answers[0]
		})
		if !apierrors.IsBadRequest(err) || len(answers) != 1 {
			t.Errorf("got %v, with %d answers left", err, len(answers))
		}
	})
}
