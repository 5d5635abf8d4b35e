package capd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/wait"
)

func (c *Cluster) Start(ctx context.Context, hooks clusters.Hooks) (_ time.Time, err error) {
	c.leaving = hooks.Leaving
	bounded, cancel := wait.Within(ctx, setup.BootLimit)
	defer cancel()
	what := fmt.Sprintf("a %s cluster of Cluster API %s", c.Kubernetes, c.ClusterAPI)
	var origin snapshot.Snapshot
	if c.NoSnapshot() {
		err = hooks.Phase("create "+what, "create", func(log io.Writer) error { return c.create(bounded, hooks.Tell, log) })
	} else {
		err = hooks.Phase("restore "+what, "create", func(log io.Writer) (err error) {
			origin, err = c.restore(bounded, hooks, log)
			return err
		})
	}
	if err == nil {
		err = hooks.Accept(bounded)
	}
	if err != nil && ctx.Err() == nil {
		err = errors.Join(err, origin.Discard())
	}
	return origin.Taken, err
}

// create has Cluster API make the cluster.
func (c *Cluster) create(ctx context.Context, tell func(string), log io.Writer) error {
	if err := c.createManagement(ctx, log); err != nil {
		return err
	}
	tell("the management cluster is up")
	if err := c.startManagement(ctx); err != nil {
		return err
	}
	tell("the managers are ready")
	err := nodes.UnlessKubeletFails(ctx, c.Nodes(), func(ctx context.Context) error { return c.createMachines(ctx, log) })
	if err != nil {
		return err
	}
	if tell("the Machines are ready"); !c.SelfHosted {
		return nil
	}
	if err := c.move(ctx, log); err != nil {
		return fmt.Errorf("moving the managers into the cluster: %w", err)
	}
	tell("the cluster manages itself")
	return nil
}

func (c *Cluster) createManagement(ctx context.Context, log io.Writer) error {
	nothing := func(context.Context) error { return nil }
	_, err := c.management.Start(ctx, clusters.Hooks{
		Phase: func(_, _ string, work func(io.Writer) error) error { return work(log) }, Tell: func(string) {}, Settle: nothing, Accept: nothing,
	})
	if err != nil {
		return err
	}
	if c.network, err = nodes.NewNetwork(c.management.Network.Subnet(), c.DualStack); err != nil {
		return err
	}
	node := c.management.Nodes()[0]
	// Nothing here looks a name up.
	if err := clusters.Run(ctx, node, log, clusters.Kubectl("--namespace=kube-system", "scale", "deployment/coredns", "--replicas=0")); err != nil {
		return err
	}
	return c.install(ctx, node)
}

// install gives a node's cluster all of Cluster API but the managers themselves.
func (c *Cluster) install(ctx context.Context, node clusters.Node) error {
	to, err := apiOn(ctx, node)
	if err != nil {
		return err
	}
	objects, err := objectsOf(c.software.Managers)
	if err == nil {
		err = to.create(ctx, objects)
	}
	if err != nil {
		return fmt.Errorf("installing Cluster API %s: %w", c.ClusterAPI, err)
	}
	return nil
}

func apiOn(ctx context.Context, node clusters.Node) (api, error) {
	config, err := access.AdminConfig(ctx, node)
	if err != nil {
		return api{}, err
	}
	return openAPI(config)
}

func (c *Cluster) createMachines(ctx context.Context, log io.Writer) error {
	manifests, err := c.manifests()
	if err != nil {
		return err
	}
	if _, err := log.Write(manifests); err != nil {
		return err
	}
	if err := c.api.create(ctx, manifests); err != nil {
		return err
	}
	if err := c.addFirstPodNetwork(ctx); err != nil {
		return err
	}
	if err := c.awaitMachines(ctx); err != nil {
		return err
	}
	return nodes.CheckIPv6(ctx, c)
}

// addFirstPodNetwork holds CoreDNS back until Services work. It would wait 30 s for an answer to its first dial.
func (c *Cluster) addFirstPodNetwork(ctx context.Context) error {
	first := c.controlPlanes[0]
	err := wait.Until(ctx, "the first Machine", time.Second, func(context.Context) error {
		if trouble := c.Trouble(); trouble != nil || first.Role() == clusters.ControlPlane {
			return wait.GiveUp(trouble)
		}
		return errors.New("CAPD has not started it")
	})
	if err != nil {
		return err
	}
	if err := nodes.AwaitServices(ctx, first); err != nil {
		return err
	}
	return first.AddPodNetwork(ctx)
}

func (c *Cluster) awaitMachines(ctx context.Context) error {
	return wait.Until(ctx, "the Machines", time.Second, func(ctx context.Context) error {
		seen, err := c.ControlPlane(ctx)
		if trouble := c.Trouble(); trouble != nil {
			return wait.GiveUp(trouble)
		}
		return cmp.Or(err, seen.Converged())
	})
}
