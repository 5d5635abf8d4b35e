package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// info is what counts of docker info.
type info struct {
	CgroupDriver, CgroupVersion string
	SecurityOptions             []string
	DriverStatus                [][2]string
	FirewallBackend             struct{ Driver string }
}

// Describe says how the engine is set up, or how to get one that can run nodes.
func (e *Engine) Describe(ctx context.Context) (string, error) {
	out, err := e.Docker(ctx, "info", "--format={{json .}}")
	if err != nil {
		return "", err
	}
	var i info
	if err := json.Unmarshal([]byte(out), &i); err != nil {
		return "", fmt.Errorf("reading docker info: %w", err)
	}
	return i.describe()
}

func (i info) describe() (string, error) {
	if slices.Contains(i.SecurityOptions, "name=rootless") {
		return "", errors.New("this Docker is rootless, and nodes need capabilities and devices of the host: " +
			"start the system's with sudo systemctl start docker, then run unset DOCKER_HOST; docker context use default")
	}
	facts := []string{"cgroup v" + i.CgroupVersion + " through " + i.CgroupDriver}
	if slices.Contains(i.DriverStatus, [2]string{"driver-type", "io.containerd.snapshotter.v1"}) {
		facts = append(facts, "containerd's image store")
	}
	if i.FirewallBackend.Driver != "" {
		facts = append(facts, i.FirewallBackend.Driver)
	}
	if slices.Contains(i.SecurityOptions, "name=selinux") {
		facts = append(facts, "SELinux, which nodes go without")
	}
	return strings.Join(facts, ", "), nil
}
