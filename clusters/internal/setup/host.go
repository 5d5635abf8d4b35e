// Package setup is what every provider does before it has a cluster: it gets an engine, gathers images and binaries,
// and puts them where nodes find them.
package setup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/clusters/internal/kept"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/together"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/release"
)

// BootLimit bounds the start of one cluster.
const BootLimit = 12 * time.Minute

// Host is the cache and the engine that the providers of one run share.
type Host struct {
	Cache *cache.Cache
	// Engine is nil until Gather has opened it.
	Engine *engine.Engine

	unlock   func()
	since    time.Time
	gathered map[string]Software
	// predicting is kept so that a registry which does not answer is waited for only once.
	predicting *images.Source
}

// Gather gets an engine and the software, and loads the images that containers start from.
func (h *Host) Gather(ctx context.Context, spec clusters.Spec, needs Needs) (s Software, err error) {
	if h.unlock == nil {
		// A file's time may be coarser than the clock.
		h.since, h.gathered = time.Now().Add(-time.Second), map[string]Software{}
		if h.unlock, err = h.Cache.Share(ctx, cache.InUse); err != nil {
			return s, fmt.Errorf("the cache cannot be used, so set RELAPSE_CACHE to another directory: %w", err)
		}
	}
	if h.Engine == nil {
		if h.Engine, err = engine.Open(ctx, h.Cache, spec.MayBeKept); err != nil {
			return s, err
		}
		h.removeOrphans(ctx)
	}

	load := func(ctx context.Context, image *images.Image) error {
		return h.Engine.EnsureImage(ctx, h.Cache, image.Tag, image.WriteArchive)
	}
	// Gathering reads every image to check its digest, which a repeat need not wait for.
	key := fmt.Sprint(needs, spec.Kubernetes, spec.ClusterAPI, spec.Versions, spec.Balancer, spec.Targets, spec.Containerds, spec.Binaries)
	// It gives up before its downloads and builds fill the host's disk or memory.
	err = host.Guard(ctx, []host.Room{h.Cache.Room()}, func(ctx context.Context) error {
		source := images.NewSource(h.Cache, spec.Binaries)
		// They come first, so that a mistyped name costs no build. They may have changed since the last plan.
		userImages, err := together.Map(ctx, spec.Own.Images, func(ctx context.Context, image clusters.Image) (userImage, error) {
			return findUserImage(ctx, h.Engine, source, image)
		})
		if err != nil {
			return err
		}
		var known bool
		if s, known = h.gathered[key]; !known {
			if s, err = gather(ctx, source, spec, needs, load); err != nil {
				return err
			}
			h.gathered[key] = s
		}
		s.userImages = userImages
		return nil
	})
	if err != nil {
		return s, err
	}
	// The engine is asked each time, since its other users may remove what no container has.
	for _, image := range s.forEngine() {
		if err := load(ctx, image); err != nil {
			return s, err
		}
	}
	return s, nil
}

// Share returns the volumes that give each node of an image its staging. A fresh cluster has none.
func (h *Host) Share(ctx context.Context, spec clusters.Spec, image string, staged Staging) (nodes.Volumes, error) {
	if spec.Fresh {
		return nodes.Volumes{Stage: staged.Put}, nil
	}
	return nodes.NewVolumes(ctx, h.Engine, h.Cache, image, staged.content(), staged.Put)
}

// Prepared describes the software to a provider's caller.
func (h *Host) Prepared(spec clusters.Spec, s Software, newCluster func(name string) clusters.Instance) clusters.Prepared {
	p := clusters.Prepared{
		Engine: "Docker " + h.Engine.Version + ", the user's", Components: s.components(spec), StartImages: s.StartImages(),
		Images: map[release.Version]map[string]string{}, NewCluster: newCluster,
	}
	if h.Engine.Private {
		p.Engine = "Docker " + h.Engine.Version + ", private"
	} else if h.Engine.Setup != "" {
		p.Engine += " (" + h.Engine.Setup + ")"
	}
	for version, r := range s.Releases {
		p.Images[version] = ImagesOf(r.Components)
	}
	for _, image := range s.ownImages {
		p.OwnImages = append(p.OwnImages, image.Component)
	}
	return p
}

// Register lets relapse shell and its like find a cluster that stays.
func (h *Host) Register(name, plan, arm string, all []clusters.Node) error {
	cluster := kept.Cluster{Name: name, Plan: plan, Arm: arm, Since: time.Now().UTC(), Private: h.Engine.Private, Run: h.Engine.Run}
	for _, node := range all {
		cluster.Add(node)
	}
	h.Cache.Progress.Printf("%s: the cluster %s is kept until relapse clean; look into it with relapse shell, kubectl, etcdctl and logs", arm, name)
	return cluster.Save(h.Cache)
}

// removeOrphans only reports trouble, as a run can do without.
func (h *Host) removeOrphans(ctx context.Context) {
	removed := 0
	spared, err := kept.Runs(h.Cache)
	if err == nil {
		removed, err = h.Engine.RemoveOrphans(ctx, h.Cache, spared)
	}
	if err != nil {
		h.Cache.Progress.Printf("set-up: what a killed run has left could not be removed: %v", err)
	} else if removed > 0 {
		h.Cache.Progress.Printf("set-up: removed %d containers and networks that a killed run had left", removed)
	}
}

// Close trims the cache to a limit in bytes, unless that is zero, and stops the engine if Gather started it.
func (h *Host) Close(ctx context.Context, limit int64) (err error) {
	if h.unlock != nil {
		h.unlock()
	}
	if h.Engine != nil {
		err = errors.Join(h.trim(ctx, limit), h.Engine.Close(ctx))
	}
	h.Engine, h.unlock = nil, nil
	return err
}

// trim leaves that to the last of the runs that share the cache.
func (h *Host) trim(ctx context.Context, limit int64) error {
	unlock, err := h.Cache.TryLock(cache.InUse)
	if err != nil {
		return nil
	}
	defer unlock()
	if err := h.Cache.RemoveUnfinished(); err != nil || limit == 0 {
		return err
	}
	freed, err := h.Cache.Trim(limit, h.since, func(object cache.Object) error { return h.Engine.RemoveObject(ctx, object) })
	if freed > 0 {
		h.Cache.Progress.Printf("the cache was past its limit, so %d MiB that had been unused for longest are removed", freed>>20)
	}
	return err
}
