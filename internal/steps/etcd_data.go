package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/relapse/relapse/clusters"
)

const (
	etcdData = "/var/lib/etcd/member"
	snapshot = savedDir + "/etcd-snapshot"
	// markName is a file that tells one data directory from another. etcd takes no notice of it.
	markName = "/relapse-mark"
)

func mark(dir, text string) []string {
	return []string{"sh", "-c", `echo "$2" >"$1"`, "sh", dir + markName, text}
}

// replaceData restarts a member on no data, or on its snapshot.
type replaceData struct {
	etcd         *pod
	fromSnapshot bool
	saved        string
}

func (r *replaceData) whileStopped(ctx context.Context, log io.Writer, commands ...[]string) error {
	if r.etcd.manifest == "" {
		if err := r.etcd.stop(ctx, log); err != nil {
			return err
		}
	}
	return errors.Join(clusters.Run(ctx, r.etcd.node, log, commands...), r.etcd.start(ctx, log))
}

func (r *replaceData) Inject(ctx context.Context, log io.Writer) (err error) {
	if r.saved, err = newSavedPath(ctx, r.etcd.node); err != nil {
		return err
	}
	commands := [][]string{mark(etcdData, r.saved), {"mv", etcdData, r.saved}}
	if r.fromSnapshot {
		commands = append(commands, []string{"cp", "--archive", snapshot, etcdData})
	}
	return r.whileStopped(ctx, log, commands...)
}

func (r *replaceData) Confirm(ctx context.Context) (string, error) {
	if r.fromSnapshot {
		return "the data directory is the snapshot's", r.marked(ctx, snapshot)
	}
	return "the data directory holds nothing of what it did", r.marked(ctx, "")
}

func (r *replaceData) Heal(ctx context.Context, log io.Writer) error {
	// If the data never left, it must not be removed now.
	return r.whileStopped(ctx, log, []string{"sh", "-ec", `if [ -d "$1" ]; then rm -rf "$2"; mv "$1" "$2"; fi`, "sh", r.saved, etcdData})
}

func (r *replaceData) ConfirmHealed(ctx context.Context) (string, error) {
	if err := r.marked(ctx, r.saved); err != nil {
		return "", err
	}
	view, err := r.etcd.cluster.View(ctx, r.etcd.node)
	return fmt.Sprintf("the member answers on its own data again, at revision %d", view.Status.GetHeader().GetRevision()), err
}

func (r *replaceData) marked(ctx context.Context, want string) error {
	out, err := clusters.Output(ctx, r.etcd.node, "sh", "-c", `[ ! -e "$1" ] || cat "$1"`, "sh", etcdData+markName)
	if got := strings.TrimSpace(string(out)); err == nil && got != want {
		return fmt.Errorf("the data directory is marked %q, want %q", got, want)
	}
	return err
}
