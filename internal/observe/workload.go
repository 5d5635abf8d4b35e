package observe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
)

const (
	configMaps  = "/api/v1/namespaces/default/configmaps"
	writePrefix = "relapse-write"
	// registerField is the one that each write replaces.
	registerField = "value"

	operationInterval = 250 * time.Millisecond
	operationLimit    = 3 * time.Second
	// keyLife keeps each key's history short, so that the cost of checking grows only with the number of keys.
	keyLife = 15 * time.Second
)

type configMap struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Data map[string]string `json:"data"`
}

func encodeConfigMap(key string, data map[string]string) []byte {
	c := configMap{Data: data}
	c.Metadata.Name = writePrefix + "-" + key
	body, _ := json.Marshal(c) // Strings always encode.
	return body
}

// Write stores a few ConfigMaps through the API, and returns the keys and values that it acknowledged.
// They give no-lost-writes something to check however short an arm is.
func Write(ctx context.Context, cluster *access.Cluster, batch string, values *rand.Rand) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	acknowledged := map[string]string{}
	for i := range 5 {
		key, value := fmt.Sprintf("%s-%d", batch, i), fmt.Sprintf("%016x", values.Uint64())
		request := access.Request{Method: http.MethodPost, Path: configMaps, Body: encodeConfigMap(key, map[string]string{key: value})}
		if _, err := cluster.API(clusters.Admin(cluster)).Do(ctx, request); err != nil {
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

type doer interface {
	Do(context.Context, access.Request) ([]byte, error)
}

// client gives a function that does a client's next operation. Neighbours are out of step, so that reads overlap writes.
func (w workload) client(number int, node clusters.Machine, api doer, sink func(evidence.Event)) func(context.Context) {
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
		if err != nil {
			event.Error = err.Error()
		}
		sink(event)
	}
}

func path(key string) string { return configMaps + "/" + writePrefix + "-" + key }

// write goes on only after an answer which says that nothing was stored.
func write(ctx context.Context, api doer, key, value string) error {
	body := encodeConfigMap(key, map[string]string{registerField: value, value: ""})
	patch := access.Request{Method: http.MethodPatch, Path: path(key), Body: body}
	_, err := api.Do(ctx, patch)
	if access.HasStatus(err, http.StatusNotFound) {
		if _, err = api.Do(ctx, access.Request{Method: http.MethodPost, Path: configMaps, Body: body}); access.HasStatus(err, http.StatusConflict) {
			_, err = api.Do(ctx, patch)
		}
	}
	return err
}

func read(ctx context.Context, api doer, key string) (string, error) {
	body, err := api.Do(ctx, access.Request{Path: path(key)})
	if access.HasStatus(err, http.StatusNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var stored configMap
	err = json.Unmarshal(body, &stored)
	return stored.Data[registerField], err
}

// outcome does not take a status of 429 or 5xx for a refusal, since either may come after etcd has had the write.
func outcome(err error) evidence.Outcome {
	switch {
	case err == nil:
		return evidence.Acknowledged
	case errors.Is(err, access.ErrNotSent), access.HasStatus(err, http.StatusForbidden), access.HasStatus(err, http.StatusUnauthorized):
		return evidence.Refused
	}
	return evidence.Unknown
}
