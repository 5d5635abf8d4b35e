package observe

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/wait"
)

const (
	writePrefix = "relapse-write"
	// registerField is the one that each write replaces.
	registerField = "value"

	operationInterval = 250 * time.Millisecond
	operationLimit    = 3 * time.Second
	// keyLife keeps each key's history short, so that the cost of checking grows only with the number of keys.
	keyLife = 15 * time.Second
)

func configMap(key string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: writePrefix + "-" + key}, Data: data}
}

// Write stores a few ConfigMaps through the API, and returns the keys and values that it acknowledged.
// They give no-lost-writes something to check however short an arm is.
func Write(ctx context.Context, cluster *access.Cluster, batch string, values *rand.Rand) (map[string]string, error) {
	ctx, cancel := wait.Within(ctx, 10*time.Second)
	defer cancel()
	api, acknowledged := cluster.API(clusters.Admin(cluster)).ConfigMaps(), map[string]string{}
	for i := range 5 {
		key, value := fmt.Sprintf("%s-%d", batch, i), fmt.Sprintf("%016x", values.Uint64())
		if _, err := api.Create(ctx, configMap(key, map[string]string{key: value}), metav1.CreateOptions{}); err != nil {
			return acknowledged, err
		}
		acknowledged[key] = value
	}
	return acknowledged, nil
}

// workload has one client on each apiserver. All of them write and read one ConfigMap in turn.
type workload struct {
	name  string
	start time.Time
}

func newWorkload(name string) workload { return workload{name, time.Now()} }

// client gives a function that does a client's next operation. Neighbours are out of step, so that reads overlap writes.
func (w workload) client(number int, node clusters.Machine, api typedv1.ConfigMapInterface, sink func(evidence.Event)) func(context.Context) {
	count := number
	return func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, operationLimit)
		defer cancel()
		call := time.Since(w.start)
		op := evidence.Operation{Client: number, Write: count%2 == 0, Key: fmt.Sprintf("%s-key-%d", w.name, call/keyLife), Call: int64(call)}
		event := evidence.Event{Source: evidence.FromWorkload, Node: node.Name(), Message: "read", Operation: &op}
		var err error
		if op.Write {
			event.Message, op.Value = "write", fmt.Sprintf("%s-%d-%d", w.name, number, count)
			err = write(ctx, api, op.Key, op.Value)
		} else {
			op.Value, err = read(ctx, api, op.Key)
		}
		count++
		op.Return, op.Outcome, event.Time = int64(time.Since(w.start)), outcome(err), time.Now().UTC()
		if answer, is := errors.AsType[*apierrors.StatusError](err); is {
			event.Error = fmt.Sprintf("status %d: %v", answer.ErrStatus.Code, err)
		} else if err != nil {
			event.Error = err.Error()
		}
		sink(event)
	}
}

// write goes on only after an answer which says that nothing was stored.
func write(ctx context.Context, api typedv1.ConfigMapInterface, key, value string) error {
	written := configMap(key, map[string]string{registerField: value, value: ""})
	// Without managedFields the object is half the size, and a write costs the cluster much less CPU time.
	patch := fmt.Appendf(nil, `{"metadata": {"managedFields": [{}]}, "data": {%q: %q, %[2]q: ""}}`, registerField, value)
	_, err := api.Patch(ctx, written.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		if _, err = api.Create(ctx, written, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
			_, err = api.Patch(ctx, written.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
	}
	return err
}

func read(ctx context.Context, api typedv1.ConfigMapInterface, key string) (string, error) {
	stored, err := api.Get(ctx, configMap(key, nil).Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	return stored.Data[registerField], err
}

// outcome does not take a status of 429 or 5xx for a refusal, since either may come after etcd has had the write.
func outcome(err error) evidence.Outcome {
	switch {
	case err == nil:
		return evidence.Acknowledged
	case errors.Is(err, access.ErrNotSent), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return evidence.Refused
	}
	return evidence.Unknown
}
