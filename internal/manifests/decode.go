package manifests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"
)

// sizeLimit is exclusive: the kubelet also rejects a file of exactly this size.
const sizeLimit = 10 << 20

const reasonTooLarge = "10 MiB or larger"

// manifest holds the few fields of a v1 Pod that this package needs.
type manifest struct {
	metadata metadata
	spec     spec
}

type metadata struct{ namespace, name string }

type spec struct{ initContainers, containers []container }

type container struct{ name, image string }

// decode returns the pod in data, or the reason why the kubelet finds none.
func decode(data []byte) (manifest, error) {
	if len(data) >= sizeLimit {
		return manifest{}, errors.New(reasonTooLarge)
	}
	// The kubelet commits to JSON on an opening brace, so flow-style YAML fails.
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
			return manifest{}, fmt.Errorf("starts with { but is not JSON: %w", err)
		}
	} else {
		var err error
		if data, err = yaml.YAMLToJSON(data); err != nil {
			return manifest{}, fmt.Errorf("not YAML: %w", err)
		}
	}
	if err := checkKind(data); err != nil {
		return manifest{}, err
	}

	var pod manifest
	if err := json.Unmarshal(data, &pod); err != nil {
		return manifest{}, fmt.Errorf("invalid pod: %w", err)
	}
	pod.metadata.namespace = cmp.Or(pod.metadata.namespace, "default")
	if err := pod.validate(); err != nil {
		return manifest{}, fmt.Errorf("invalid pod: %w", err)
	}
	if err := validateAsPod(data); err != nil {
		return manifest{}, fmt.Errorf("invalid pod: %w", err)
	}
	return pod, nil
}

func checkKind(data []byte) error {
	if string(data) == "null" {
		return errors.New("the first YAML document is empty")
	}
	// These two keys alone match in any case, as they do in the kubelet.
	var header struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	if json.Unmarshal(data, &header) != nil {
		return errors.New("not a Kubernetes object")
	}
	// "/v1" spells out the core group's empty name.
	if header.Kind != "Pod" || (header.APIVersion != "v1" && header.APIVersion != "/v1") {
		return fmt.Errorf("not a v1 Pod: apiVersion is %.60q, kind is %.60q", header.APIVersion, header.Kind)
	}
	return nil
}

func (m manifest) allContainers() []container {
	return slices.Concat(m.spec.initContainers, m.spec.containers)
}

func (m manifest) images() []string {
	var images []string
	for _, c := range m.allContainers() {
		images = append(images, clip(c.image))
	}
	return images
}

func (m *manifest) UnmarshalJSON(data []byte) error {
	return decodeFields(data, into("metadata", &m.metadata), into("spec", &m.spec))
}

func (m *metadata) UnmarshalJSON(data []byte) error {
	return decodeFields(data, into("namespace", &m.namespace), into("name", &m.name))
}

func (s *spec) UnmarshalJSON(data []byte) error {
	return decodeFields(data, into("initContainers", &s.initContainers), into("containers", &s.containers))
}

func (c *container) UnmarshalJSON(data []byte) error {
	return decodeFields(data, into("name", &c.name), into("image", &c.image))
}

// field ties a key of a JSON object to the variable that takes its value.
type field struct {
	key    string
	decode func(*json.Decoder) error
}

func into[T any](key string, target *T) field {
	return field{key, func(d *json.Decoder) error { return d.Decode(target) }}
}

// decodeFields decodes a JSON object and skips its unknown keys. Struct tags
// will not do: encoding/json matches them in any case, and the kubelet does not.
func decodeFields(data []byte, fields ...field) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	opening, err := decoder.Token()
	if err != nil {
		return err
	}
	if opening == nil { // null leaves the fields unset
		return nil
	}
	if opening != json.Delim('{') {
		return errors.New("not a mapping")
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); i >= 0 {
			err = fields[i].decode(decoder)
		} else {
			err = decoder.Decode(new(json.RawMessage))
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return fmt.Errorf("%s: unexpected %s", key, mismatch.Value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}
