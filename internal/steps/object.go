package steps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/wait"
)

// object is a change to an API object, which is healed by putting back what was there.
type object struct {
	cluster *access.Cluster
	name    string
	// selector is how kubectl finds it. That may be on its standard input, which gets content.
	selector []string
	content  string
	// before is nil until it has been read, and empty if there was no such object.
	before *string
	// uid is that of the object as it was last read, and deleted that of the one which was deleted.
	uid, deleted types.UID
}

func (o *object) kubectl(ctx context.Context, input string, log io.Writer, args ...string) error {
	command := clusters.Command{Args: clusters.Until(ctx, clusters.Kubectl(args...)), Stdin: strings.NewReader(input), Stdout: log, Stderr: log}
	return clusters.Admin(o.cluster).Exec(ctx, command)
}

func (o *object) do(ctx context.Context, log io.Writer, args ...string) error {
	return o.kubectl(ctx, o.content, log, append(args, o.selector...)...)
}

// read leaves out what the server and the controllers keep to themselves.
func (o *object) read(ctx context.Context) (string, error) {
	var out bytes.Buffer
	args := clusters.Kubectl(append([]string{"get", "--ignore-not-found", "--output=json"}, o.selector...)...)
	err := clusters.Admin(o.cluster).Exec(ctx, clusters.Command{Args: clusters.Until(ctx, args), Stdin: strings.NewReader(o.content), Stdout: &out})
	if err != nil || out.Len() == 0 {
		return "", err
	}
	var found unstructured.Unstructured
	if err := found.UnmarshalJSON(out.Bytes()); err != nil {
		return "", err
	}
	// kubectl answers with a list for what it has read from its standard input.
	if list, err := found.ToList(); found.IsList() && err == nil {
		if len(list.Items) == 0 {
			return "", nil
		}
		found = list.Items[0]
	}
	o.uid = found.GetUID()
	delete(found.Object, "status")
	for _, field := range []string{"resourceVersion", "uid", "generation", "creationTimestamp"} {
		unstructured.RemoveNestedField(found.Object, "metadata", field)
	}
	text, err := found.MarshalJSON()
	return string(text), err
}

func (o *object) Inject(ctx context.Context, log io.Writer) error {
	reading, cancel := wait.Within(ctx, 15*time.Second)
	defer cancel()
	// The kind of an object may have been defined only a moment ago.
	before, err := wait.Value(reading, o.name+" to be read", pollInterval, o.read)
	if err != nil {
		return err
	}
	if o.before = &before; o.content == "" {
		o.deleted = o.uid
		return o.do(ctx, log, "delete", "--wait=false")
	}
	return o.do(ctx, log, "apply")
}

func (o *object) Confirm(ctx context.Context) (string, error) {
	if o.content != "" {
		return o.name + " is as it was applied", o.do(ctx, nil, "diff")
	}
	now, err := o.read(ctx)
	if now != "" && o.uid == o.deleted {
		return "", fmt.Errorf("%s is still there", o.name)
	}
	return fmt.Sprintf("%s with the UID %s is gone", o.name, o.deleted), err
}

func (o *object) Heal(ctx context.Context, log io.Writer) error {
	if o.before == nil {
		return nil
	}
	if *o.before == "" {
		return o.do(ctx, log, "delete", "--ignore-not-found")
	}
	now, err := o.read(ctx)
	if err != nil {
		return err
	}
	return o.kubectl(ctx, *o.before, log, map[bool]string{true: "create", false: "replace"}[now == ""], "--filename=-")
}

// ConfirmHealed does not compare what an object has, since its controller may have added to that.
func (o *object) ConfirmHealed(ctx context.Context) (string, error) {
	now, err := o.read(ctx)
	seen := o.name + map[bool]string{true: " is gone", false: " is there"}[now == ""]
	if err == nil && (now == "") != (*o.before == "") {
		err = errors.New(seen)
	}
	return seen, err
}
