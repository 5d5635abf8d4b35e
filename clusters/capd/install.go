package capd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/release"
)

// installation is a release's own manifests, with what clusterctl and cert-manager would have done to them.
type installation struct {
	// objects has all but the Deployments.
	objects, deployments []byte
}

const (
	separator    = "\n---\n"
	profilerPort = "6060"
)

func newInstallation(managers []images.Manager) (*installation, error) {
	i := &installation{}
	for _, manager := range managers {
		if err := i.addManager(manager); err != nil {
			return nil, fmt.Errorf("the manifests of the manager %s: %w", manager.Name, err)
		}
	}
	return i, nil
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

func (i *installation) addManager(manager images.Manager) error {
	documents := bytes.Split(manager.Manifests, []byte(separator))
	headers := make([]header, len(documents))
	for n, document := range documents {
		if err := yaml.Unmarshal(document, &headers[n]); err != nil {
			return err
		}
	}
	n := slices.IndexFunc(headers, func(h header) bool { return h.Kind == "Certificate" && len(h.Spec.DNSNames) > 0 })
	if n < 0 {
		return fmt.Errorf("none of its %d objects is the webhook's Certificate", len(documents))
	}
	wanted := headers[n]
	chain, key, err := cert.GenerateSelfSignedCertKey(wanted.Spec.DNSNames[0], nil, wanted.Spec.DNSNames[1:])
	if err != nil {
		return err
	}
	for n, document := range documents {
		switch headers[n].Kind {
		case "Certificate", "Issuer":
		case "Deployment":
			var deployment appsv1.Deployment
			if err = yaml.Unmarshal(document, &deployment); err == nil {
				i.deployments, err = appendObject(i.deployments, adapt(deployment, manager))
			}
		case "CustomResourceDefinition":
			err = addEdited(i, document, func(crd *apiextensionsv1.CustomResourceDefinition) {
				if conversion := crd.Spec.Conversion; conversion != nil && conversion.Webhook != nil {
					conversion.Webhook.ClientConfig.CABundle = chain
				}
			})
		case "MutatingWebhookConfiguration":
			err = addEdited(i, document, func(c *admissionv1.MutatingWebhookConfiguration) {
				for w := range c.Webhooks {
					c.Webhooks[w].ClientConfig.CABundle = chain
				}
			})
		case "ValidatingWebhookConfiguration":
			err = addEdited(i, document, func(c *admissionv1.ValidatingWebhookConfiguration) {
				for w := range c.Webhooks {
					c.Webhooks[w].ClientConfig.CABundle = chain
				}
			})
		default:
			i.objects = append(append(i.objects, separator...), document...)
		}
		if err != nil {
			return err
		}
	}
	i.objects, err = appendObject(i.objects, corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: wanted.Metadata.Namespace, Name: wanted.Spec.SecretName},
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	})
	return err
}

func addEdited[T any](i *installation, document []byte, edit func(*T)) error {
	var object T
	err := yaml.Unmarshal(document, &object)
	if err == nil {
		edit(&object)
		i.objects, err = appendObject(i.objects, object)
	}
	return err
}

func appendObject[T any](stream []byte, object T) ([]byte, error) {
	data, err := json.Marshal(object)
	return append(append(stream, separator...), data...), err
}

// variable is one of clusterctl's, with its default.
var variable = regexp.MustCompile(`\$\{\w+:?[=-]([^}]*)\}`)

func adapt(deployment appsv1.Deployment, manager images.Manager) appsv1.Deployment {
	// With never two pods there is no need of a lease, which a busy host would cost the manager now and then.
	deployment.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	pod := &deployment.Spec.Template.Spec
	for n := range pod.Containers {
		c := &pod.Containers[n]
		c.Name, c.Image, c.ImagePullPolicy = manager.Name, manager.Image.Component.Image, corev1.PullNever
		c.Args = slices.DeleteFunc(c.Args, func(arg string) bool { return arg == "--leader-elect" })
		for a, arg := range c.Args {
			c.Args[a] = variable.ReplaceAllString(arg, "$1")
		}
		c.Args = append(c.Args, "--profiler-address=:"+profilerPort)
		// A restart would end the very hang that is to be seen.
		c.LivenessProbe = nil
		if c.ReadinessProbe != nil {
			c.ReadinessProbe.PeriodSeconds, c.ReadinessProbe.TimeoutSeconds = 3, 10
		}
		if manager.Name == release.CAPDManager {
			useGate(pod, c)
		}
	}
	return deployment
}

// useGate takes the engine's socket and the privileges from CAPD.
func useGate(pod *corev1.PodSpec, c *corev1.Container) {
	c.SecurityContext = nil
	c.Env = slices.DeleteFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == "DOCKER_HOST" })
	c.Env = append(c.Env, corev1.EnvVar{Name: "DOCKER_HOST", Value: "unix://" + gateSocket})
	for _, volume := range pod.Volumes {
		if volume.HostPath == nil {
			continue
		}
		// It is the directory, so that the socket can be made anew.
		volume.HostPath.Path, volume.HostPath.Type = gateDir, new(corev1.HostPathDirectoryOrCreate)
		for m, mount := range c.VolumeMounts {
			if mount.Name == volume.Name {
				c.VolumeMounts[m].MountPath = gateDir
			}
		}
	}
}
