package driver

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

type refusing struct{}

func (refusing) RoundTrip(*http.Request) (*http.Response, error) { return nil, errors.New("refused") }

func TestTheFrameworksFailuresBecomeErrors(t *testing.T) {
	scratch := t.TempDir()
	d, err := open(refusing{}, scratch)
	if err != nil {
		t.Fatal(err)
	}
	_, managersErr := d.Managers(t.Context())
	_, objectsErr := d.Objects(t.Context(), "a")
	_, assertionErr := d.Objects(t.Context(), "")
	if err := os.RemoveAll(scratch); err != nil {
		t.Fatal(err)
	}
	applyErr := d.Apply(t.Context(), []byte("apiVersion: v1\nkind: Namespace\n"))
	for _, test := range []struct {
		err  error
		want string
	}{{managersErr, "refused"}, {objectsErr, "refused"}, {assertionErr, "Namespace is required"}, {applyErr, "Failed to load Kubeconfig"}} {
		if test.err == nil || !strings.Contains(test.err.Error(), test.want) {
			t.Errorf("got %v, want %q", test.err, test.want)
		}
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
