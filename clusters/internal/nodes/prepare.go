package nodes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/agent/program"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/shell"
)

// Prepare readies a node that has booted for kubeadm. patches maps the name of each patch file to its content.
// Of the disks it mounts the node's own.
func Prepare(ctx context.Context, node *Node, volumes Volumes, patches map[string]string, disks []clusters.Disk) error {
	if volumes.Stage != nil {
		if err := errors.Join(clusters.Upload(ctx, node, program.Self, agent.Path), volumes.Stage(ctx, node)); err != nil {
			return err
		}
	}
	if _, err := node.agent.Files(ctx, clusters.Manifests); err != nil {
		return fmt.Errorf("this program does not run on %s, so build it for Linux with CGO_ENABLED=0: %w", node.name, err)
	}
	if err := writePatches(ctx, node, patches); err != nil {
		return err
	}
	for i, disk := range disks {
		if disk.Node != node.name {
			continue
		}
		if err := mountDisk(ctx, node, i, disk); err != nil {
			return fmt.Errorf("mounting %s on %s, which needs FUSE in the host's kernel: %w", disk.Path, node.name, err)
		}
	}
	return nil
}

// writePatches takes one command for all, since a rollout waits for it on each of its Machines.
func writePatches(ctx context.Context, node clusters.Node, patches map[string]string) error {
	if len(patches) == 0 {
		return nil
	}
	var files []archive.File
	for name, patch := range patches {
		files = append(files, archive.File{Path: "/" + name, Text: patch})
	}
	var packed bytes.Buffer
	if err := archive.Write(&packed, files...); err != nil {
		return err
	}
	return node.Exec(ctx, clusters.Command{Args: []string{"sh", "-c", `mkdir -p "$0" && tar -C "$0" --touch -x`, clusters.Patches}, Stdin: &packed, Quick: true})
}

const diskUnit = `[Unit]
Before=kubelet.service

[Service]
Type=notify
ExecStart=%s disk /var/lib/relapse/disks/%d %s %s %s

[Install]
WantedBy=multi-user.target
`

func mountDisk(ctx context.Context, node *Node, number int, disk clusters.Disk) error {
	unit := fmt.Sprintf("relapse-disk-%d.service", number)
	text := fmt.Sprintf(diskUnit, agent.Path, number, shell.UnitWord(disk.Path), clusters.DiskControl(disk.Path), strconv.FormatInt(disk.Bytes, 10))
	if err := clusters.WriteText(ctx, node, "/etc/systemd/system/"+unit, text); err != nil {
		return err
	}
	return clusters.Run(ctx, node, io.Discard, []string{"systemctl", "enable", "--now", unit})
}
