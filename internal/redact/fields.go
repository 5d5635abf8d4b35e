package redact

import (
	"reflect"
	"strings"
)

// Fields returns a copy of a value with the secrets in its strings masked, for a format in which masking the encoded
// text could break it.
//
// Verdicts compare names, so a field with the tag redact:"name" stays as it is, with all that it holds but for the
// fields tagged redact:"text". In a field tagged redact:"cause" only what follows the first ": " is masked. The keys of
// maps and the constants of string types are names too.
func Fields[T any](value T) T {
	maskValue(reflect.ValueOf(&value).Elem(), "text")
	return value
}

// maskValue copies whatever the value shares with others before it changes that.
func maskValue(v reflect.Value, tag string) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() != reflect.TypeFor[string]() || tag == "name" {
			return
		}
		head, text := "", v.String()
		if name, cause, ok := strings.Cut(text, ": "); ok && tag == "cause" {
			head, text = name+": ", cause
		}
		v.SetString(head + Text(text))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if own, ok := field.Tag.Lookup("redact"); ok && value.CanSet() {
				maskValue(value, own)
			} else if value.CanSet() {
				maskValue(value, tag)
			}
		}
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(maskedCopy(v.Elem(), tag).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(maskedCopy(v.Elem(), tag))
		}
	case reflect.Slice:
		if v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		}
		for i := range v.Len() {
			maskValue(v.Index(i), tag)
		}
	case reflect.Map:
		if v.Len() > 0 {
			masked := reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, value := range v.Seq2() {
				masked.SetMapIndex(key, maskedCopy(value, tag))
			}
			v.Set(masked)
		}
	}
}

func maskedCopy(v reflect.Value, tag string) reflect.Value {
	own := reflect.New(v.Type()).Elem()
	own.Set(v)
	maskValue(own, tag)
	return own
}
