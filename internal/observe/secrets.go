package observe

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/redact"
)

const secrets = "/api/v1/secrets"

// watchSecrets learns the values of each Secret as it is written, so also of one that is soon deleted.
func watchSecrets(ctx context.Context, api *access.API) {
	// The other observers tell of an apiserver that does not answer.
	_ = api.Watch(ctx, secrets+"?watch=1&resourceVersion=0", func(object json.RawMessage) {
		var secret corev1.Secret
		if json.Unmarshal(object, &secret) == nil {
			learn(secret)
		}
	})
}

// LearnSecrets has redaction catch up with the cluster's Secrets, if the API answers. The watch may be a moment behind
// the step that made one.
func LearnSecrets(ctx context.Context, cluster *access.Cluster) {
	ctx, cancel := context.WithTimeout(ctx, apiLimit)
	defer cancel()
	all, _ := access.Get[corev1.SecretList](ctx, cluster, access.Request{Path: secrets})
	for _, secret := range all.Items {
		learn(secret)
	}
}

func learn(secret corev1.Secret) {
	for key, data := range secret.Data {
		value := string(data)
		switch {
		// The rest of such a Secret only describes its token, in words that logs are full of.
		case (secret.Type == corev1.SecretTypeBootstrapToken || secret.Type == corev1.SecretTypeServiceAccountToken) && !redact.IsSecretName(key):
		default:
			redact.LearnSetting(key, value)
		}
	}
}
