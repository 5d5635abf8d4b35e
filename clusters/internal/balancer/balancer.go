// Package balancer runs haproxy in front of a cluster's apiservers, with testcontainers-go.
package balancer

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"

	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/agent/program"
)

const configPath = "/usr/local/etc/haproxy/haproxy.cfg"

// Spec describes a balancer.
type Spec struct {
	Name, Image, Network string
	Address              netip.Addr
	Labels               map[string]string
	Backends             []Backend
	// AgentBind mounts the agent. Without it the balancer gets a copy.
	AgentBind string
}

// Backend is a node that is a control plane, or may become one.
type Backend struct {
	Name    string
	Address netip.Addr
}

// config takes an apiserver that is not ready out of turn, but leaves its open connections alone, as haproxy does
// unless it is told otherwise.
func (s Spec) config() string {
	var text strings.Builder
	text.WriteString(`global
  log stdout format iso local0 notice
  maxconn 2000
defaults
  log global
  mode tcp
  option redispatch 1
  timeout connect 2s
  timeout client 1h
  timeout server 1h
  timeout check 3s
listen apiservers
  bind :6443
  option httpchk GET /readyz
  default-server check check-ssl verify none inter 1s fall 2 rise 1
`)
	for _, backend := range s.Backends {
		fmt.Fprintf(&text, "  server %s %s:6443\n", backend.Name, backend.Address)
	}
	return text.String()
}

// Start runs the balancer on the engine at host.
//
// testcontainers reads its settings from the environment, once, so the caller must be a process of its own.
func Start(ctx context.Context, host string, s Spec) error {
	// Ryuk needs an image from a registry, and the user's own settings could name another engine.
	err := errors.Join(os.Setenv("DOCKER_HOST", host), os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"),
		os.Unsetenv("TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX"), os.Setenv("HOME", os.DevNull))
	if err != nil {
		return err
	}
	// Without a default network that exists, it would make one that is not sealed.
	provider, err := testcontainers.NewDockerProvider(testcontainers.WithDefaultBridgeNetwork(s.Network), testcontainers.WithLogger(log.Default()))
	if err != nil {
		return err
	}
	// It falls back to the local engine when it cannot reach the one that it was told.
	if provider.Client().DaemonHost() != host {
		return errors.New("testcontainers cannot reach this engine to start the balancer: set DOCKER_HOST to its unix:// or tcp:// address, not ssh://")
	}
	files := []testcontainers.ContainerFile{{Reader: strings.NewReader(s.config()), ContainerFilePath: configPath, FileMode: 0o644}}
	var binds []string
	if s.AgentBind == "" {
		files = append(files, testcontainers.ContainerFile{HostFilePath: program.Self, ContainerFilePath: agent.Path, FileMode: 0o755})
	} else {
		binds = []string{s.AgentBind}
	}
	_, err = provider.RunContainer(ctx, testcontainers.ContainerRequest{
		Name: s.Name, Image: s.Image, Labels: s.Labels, Networks: []string{s.Network},
		Entrypoint: []string{"haproxy", "-W", "-db", "-f", configPath},
		Files:      files,
		HostConfigModifier: func(config *container.HostConfig) {
			config.NetworkMode, config.CapDrop = container.NetworkMode(s.Network), []string{"ALL"}
			config.Memory, config.PidsLimit, config.Binds = 512<<20, new(int64(256)), binds
		},
		EndpointSettingsModifier: func(endpoints map[string]*network.EndpointSettings) {
			endpoints[s.Network] = &network.EndpointSettings{IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: s.Address}}
		},
	})
	return err
}
