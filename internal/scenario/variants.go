package scenario

import (
	"fmt"
	"slices"
	"strings"
)

// variant is how to read the condition or the check under one key.
type variant[T fmt.Stringer] struct {
	name string
	// fields are separated by spaces.
	fields string
	parse  func(args) T
}

func variantNames[T fmt.Stringer](kinds []variant[T]) []string {
	return each(kinds, func(kind variant[T]) string { return kind.name })
}

// pick reads the one field of a that is among kinds.
func pick[T fmt.Stringer](a args, kinds []variant[T], advice string) (picked T) {
	keys := variantNames(kinds)
	if field := a.exactlyOne(keys, advice); field.given() {
		kind := kinds[slices.Index(keys, field.name)]
		picked = kind.parse(field.args(a.rules, strings.Fields(kind.fields)...))
	}
	return picked
}
