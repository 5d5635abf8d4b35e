package observe

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
)

// scripted is a fake API that gives its errors in turn.
type scripted struct {
	typedv1.ConfigMapInterface
	errs    []error
	methods []string
}

func (s *scripted) answer(method string) (*corev1.ConfigMap, error) {
	s.methods = append(s.methods, method)
	return &corev1.ConfigMap{Data: map[string]string{"value": "stored"}}, s.errs[len(s.methods)-1]
}

func (s *scripted) Get(context.Context, string, metav1.GetOptions) (*corev1.ConfigMap, error) {
	return s.answer("GET")
}

func (s *scripted) Create(context.Context, *corev1.ConfigMap, metav1.CreateOptions) (*corev1.ConfigMap, error) {
	return s.answer("POST")
}

func (s *scripted) Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*corev1.ConfigMap, error) {
	return s.answer("PATCH")
}

type fakeNode struct{ clusters.Node }

func (fakeNode) Name() string { return "cp-0" }

func status(code int) error {
	return apierrors.NewGenericServerResponse(code, http.MethodPost, corev1.Resource("configmaps"), "", "", 0, false)
}

func operate(t *testing.T, client int, api *scripted) (op evidence.Operation) {
	newWorkload("arm").client(client, fakeNode{}, api, func(event evidence.Event) { op = *event.Operation })(t.Context())
	return op
}

func TestAWriteIsNeverSentAgainOnceItMayHaveTakenEffect(t *testing.T) {
	notFound, conflict := status(http.StatusNotFound), status(http.StatusConflict)
	for _, c := range []struct {
		errs []error
		want evidence.Outcome
	}{
		{[]error{nil}, evidence.Acknowledged},
		{[]error{notFound, nil}, evidence.Acknowledged},
		{[]error{notFound, conflict, nil}, evidence.Acknowledged},
		{[]error{fmt.Errorf("%w: refused", access.ErrNotSent)}, evidence.Refused},
		{[]error{context.DeadlineExceeded}, evidence.Unknown},
		{[]error{context.Canceled}, evidence.Unknown},
		{[]error{status(http.StatusTooManyRequests)}, evidence.Unknown},
		{[]error{notFound, status(http.StatusGatewayTimeout)}, evidence.Unknown},
	} {
		api := &scripted{errs: c.errs}
		op := operate(t, 0, api)
		if want := []string{"PATCH", "POST", "PATCH"}[:len(c.errs)]; !op.Write || op.Outcome != c.want || !slices.Equal(api.methods, want) {
			t.Errorf("after %v: got %+v by %q, want %s", c.errs, op, api.methods, c.want)
		}
	}
}

func TestAKeyThatIsNotThereReadsAsEmpty(t *testing.T) {
	for err, want := range map[error]string{nil: "stored", status(http.StatusNotFound): ""} {
		if op := operate(t, 1, &scripted{errs: []error{err}}); op.Write || op.Value != want || op.Outcome != evidence.Acknowledged {
			t.Errorf("after %v: got %+v", err, op)
		}
	}
}
