// Package kind makes hardened clusters with kind's library. It knows nothing of scenarios.
package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/clusters/engine"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/release"
)

// Cluster is a kind cluster with one control plane, on a network of its own.
type Cluster struct {
	Engine     *engine.Engine
	Name       string
	Image      string
	Kubernetes release.Version
	// FileCheckFrequency and SyncFrequency are the kubelet's. Zero keeps its default.
	FileCheckFrequency, SyncFrequency time.Duration
	// RequestTimeout is the apiserver's. Zero keeps its default.
	RequestTimeout time.Duration
	// NoLeaderElection is for the controller manager and the scheduler.
	NoLeaderElection bool
}

// Nodes lists the nodes, whether or not they have been created.
func (c *Cluster) Nodes() []clusters.Node {
	return []clusters.Node{node{c.Engine, "cp-0", c.Name + "-control-plane"}}
}

// Create boots the nodes, runs kubeadm and gives pods a network. What it made stays until Delete, also when it fails.
func (c *Cluster) Create(ctx context.Context, store *cache.Cache, log io.Writer) (err error) {
	gateway, err := c.Engine.CreateNetwork(ctx, c.Name)
	if err != nil {
		return err
	}
	dir, err := store.Scratch()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.Symlink(self, filepath.Join(dir, "docker")); err != nil {
		return err
	}

	input, inputErr := json.Marshal(request{Name: c.Name, Image: c.Image, Kubeconfig: filepath.Join(dir, "kubeconfig"), Config: c.config()})
	settings, settingsErr := json.Marshal(shim{Docker: c.Engine.Client, Path: os.Getenv("PATH"), Gateway: gateway, Labels: c.Engine.Labels(c.Name)})
	if err := errors.Join(inputErr, settingsErr); err != nil {
		return err
	}
	cmd := command.New(ctx, self)
	cmd.Args[0] = creatorName
	cmd.Env = append(slices.DeleteFunc(slices.Clone(c.Engine.Env), func(variable string) bool { return strings.HasPrefix(variable, "KIND_") }),
		"PATH="+dir, "KIND_EXPERIMENTAL_DOCKER_NETWORK="+c.Name, shimVariable+"="+string(settings))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), log, log
	if err := command.Run(cmd); err != nil {
		return err
	}
	return addPodNetwork(ctx, c.Nodes()[0])
}

// Delete removes the nodes, their volumes and the network.
func (c *Cluster) Delete(ctx context.Context) error { return c.Engine.RemoveCluster(ctx, c.Name) }
