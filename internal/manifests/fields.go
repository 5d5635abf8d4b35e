package manifests

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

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
