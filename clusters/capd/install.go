package capd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters/internal/images"
)

const (
	separator    = "\n---\n"
	profilerPort = "6060"
	// clusterctlLabel is on the definitions of the objects that clusterctl moves.
	clusterctlLabel = "clusterctl.cluster.x-k8s.io"
)

// objectsOf returns a release's own manifests but the Deployments, with what clusterctl and cert-manager would have done to them.
func objectsOf(managers []images.Manager) (objects []byte, err error) {
	for _, manager := range managers {
		if objects, err = appendObjectsOf(objects, manager); err != nil {
			return nil, fmt.Errorf("the manifests of the manager %s: %w", manager.Name, err)
		}
	}
	return objects, nil
}

// header is what any object has, and what cert-manager's Certificate has too.
type header struct {
	Kind     string
	Metadata struct{ Namespace string }
	Spec     struct {
		DNSNames   []string
		SecretName string
	}
}

func split(manager images.Manager) (documents [][]byte, headers []header, _ error) {
	documents = bytes.Split(manager.Manifests, []byte(separator))
	headers = make([]header, len(documents))
	for n, document := range documents {
		if err := yaml.Unmarshal(document, &headers[n]); err != nil {
			return nil, nil, err
		}
	}
	return documents, headers, nil
}

func appendObjectsOf(objects []byte, manager images.Manager) ([]byte, error) {
	documents, headers, err := split(manager)
	if err != nil {
		return nil, err
	}
	n := slices.IndexFunc(headers, func(h header) bool { return h.Kind == "Certificate" && len(h.Spec.DNSNames) > 0 })
	if n < 0 {
		return nil, fmt.Errorf("none of its %d objects is the webhook's Certificate", len(documents))
	}
	wanted := headers[n]
	chain, key, err := cert.GenerateSelfSignedCertKey(wanted.Spec.DNSNames[0], nil, wanted.Spec.DNSNames[1:])
	if err != nil {
		return nil, err
	}
	for n, document := range documents {
		switch headers[n].Kind {
		case "Certificate", "Issuer", "Deployment":
		case "CustomResourceDefinition":
			objects, err = appendEdited(objects, document, func(crd *apiextensionsv1.CustomResourceDefinition) {
				metav1.SetMetaDataLabel(&crd.ObjectMeta, clusterctlLabel, "")
				if conversion := crd.Spec.Conversion; conversion != nil && conversion.Webhook != nil {
					conversion.Webhook.ClientConfig.CABundle = chain
				}
			})
		case "MutatingWebhookConfiguration":
			objects, err = appendEdited(objects, document, func(c *admissionv1.MutatingWebhookConfiguration) {
				for w := range c.Webhooks {
					c.Webhooks[w].ClientConfig.CABundle = chain
				}
			})
		case "ValidatingWebhookConfiguration":
			objects, err = appendEdited(objects, document, func(c *admissionv1.ValidatingWebhookConfiguration) {
				for w := range c.Webhooks {
					c.Webhooks[w].ClientConfig.CABundle = chain
				}
			})
		default:
			objects = append(append(objects, separator...), document...)
		}
		if err != nil {
			return nil, err
		}
	}
	return appendObject(objects, corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: wanted.Metadata.Namespace, Name: wanted.Spec.SecretName},
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	})
}

func appendEdited[T any](stream, document []byte, edit func(*T)) ([]byte, error) {
	var object T
	if err := yaml.Unmarshal(document, &object); err != nil {
		return nil, err
	}
	edit(&object)
	return appendObject(stream, object)
}

func appendObject[T any](stream []byte, object T) ([]byte, error) {
	data, err := json.Marshal(object)
	return append(append(stream, separator...), data...), err
}
