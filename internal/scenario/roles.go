package scenario

import (
	"reflect"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
)

// The roles, by which a step or a check can pick a node in place of naming it.
const (
	EtcdLeader      = "etcd-leader"
	OldestMachine   = evidence.OldestMachine
	NewestMachine   = evidence.NewestMachine
	DeletingMachine = evidence.DeletingMachine
)

var allRoles = []string{EtcdLeader, OldestMachine, NewestMachine, DeletingMachine}

func (c Cluster) roles() []string {
	if c.Managed() {
		return allRoles
	}
	return []string{EtcdLeader}
}

func IsRole(name string) bool { return slices.Contains(allRoles, name) }

// nodeFields are the fields of actions, conditions and checks that can name a node. Where one holds something else,
// that is a path or an address, and so never reads as a role.
var nodeFields = []string{"Node", "Nodes", "Peer", "Via", "To", "Leader", "Deleting"}

// Bind returns an action, a condition or a check with each role replaced by the node that pick gives.
func Bind[T any](subject T, pick func(role string) (string, error)) (T, error) {
	err := bind(reflect.ValueOf(&subject).Elem(), false, pick)
	return subject, err
}

// bind copies what it changes, since the arms share one plan.
func bind(v reflect.Value, namesNodes bool, pick func(string) (string, error)) error {
	switch {
	case v.Kind() == reflect.Interface && !v.IsNil():
		inner := reflect.New(v.Elem().Type()).Elem()
		inner.Set(v.Elem())
		defer v.Set(inner)
		return bind(inner, false, pick)
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if !field.IsExported() {
				continue
			}
			if err := bind(value, slices.Contains(nodeFields, field.Name), pick); err != nil {
				return err
			}
		}
	case v.Kind() == reflect.Slice && namesNodes:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			if err := bind(v.Index(i), true, pick); err != nil {
				return err
			}
		}
	case v.Kind() == reflect.String && namesNodes && IsRole(v.String()):
		node, err := pick(v.String())
		if err != nil {
			return err
		}
		v.SetString(node)
	}
	return nil
}
