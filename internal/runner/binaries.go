package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/images"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// gatherOwn makes the images that hold the user's builds.
func (s *supplies) gatherOwn(ctx context.Context, source images.Source, binaries []release.Binary) (err error) {
	for _, binary := range binaries {
		switch {
		case binary.IsManager():
			i := slices.IndexFunc(s.managers, func(m images.Manager) bool { return m.Image.Component.Name == binary.Name })
			s.managers[i].Image, err = s.managers[i].Image.With(binary)
		case binary.InPod():
			err = s.gatherOwnImage(ctx, source, binary)
		default:
			s.ownPrograms = append(s.ownPrograms, binary)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *supplies) gatherOwnImage(ctx context.Context, source images.Source, binary release.Binary) error {
	stock, err := source.Release(ctx, binary.Release)
	if err != nil {
		return err
	}
	own, err := stock.With(binary)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.ownImages, func(other *images.Addition) bool { return other.Component.Image == own.Component.Image }) {
		return fmt.Errorf("two of the releases share the image %s, so it can hold only one build of yours", own.Component.Image)
	}
	s.ownImages = append(s.ownImages, own)
	return nil
}

// putOwn gives a node that has booted at a release the user's builds. It comes after all that stages a release,
// since that brings stock files and images of the same names.
func (s supplies) putOwn(ctx context.Context, node clusters.Node, booted release.Version) error {
	for _, binary := range s.ownPrograms {
		err := operations.StageProgram(ctx, node, binary.Release, binary.Name, binary.Path)
		if err == nil && binary.Release == booted {
			err = clusters.Run(ctx, node, nil, operations.Install(booted, binary.Name))
		}
		if err != nil {
			return err
		}
	}
	for _, image := range s.ownImages {
		if err := operations.StageImage(ctx, node, image); err != nil {
			return err
		}
	}
	return nil
}

// withOwn puts the user's builds in place of the components that they replace.
func (s supplies) withOwn(all []release.Component) []release.Component {
	for _, binary := range s.ownPrograms {
		replaced := func(c release.Component) bool { return c.Name == binary.Name && c.Version == binary.Release.String() }
		all = append(slices.DeleteFunc(all, replaced), images.OwnComponent(binary))
	}
	for _, image := range s.ownImages {
		all = append(slices.DeleteFunc(all, func(c release.Component) bool { return c.Image == image.Component.Image }), image.Component)
	}
	return all
}

func unseen(binaries []release.Binary) (all []evidence.Binary) {
	for _, binary := range binaries {
		all = append(all, evidence.Binary{Name: binary.Name, Replaces: binary.Release.String(), Digest: binary.Digest})
	}
	return all
}

// witness looks for the user's builds until it has seen each, or ctx ends. One may run only until a rollback.
func (a *arm) witness(ctx context.Context) {
	// The verdict tells of one that was never seen.
	_ = wait.Until(ctx, "the user's builds", time.Second, func(ctx context.Context) error {
		if !a.lookForOwn(ctx) {
			return errors.New("not all have been seen")
		}
		return nil
	})
}

// lookForOwn reports whether each build has been seen by now.
func (a *arm) lookForOwn(ctx context.Context) (all bool) {
	all = true
	for i, binary := range a.plan.Binaries {
		a.mu.Lock()
		seen := a.record.Binaries[i].Seen
		a.mu.Unlock()
		if seen != "" {
			continue
		}
		if seen = a.findOwn(ctx, binary); seen == "" {
			all = false
			continue
		}
		a.mu.Lock()
		a.record.Binaries[i].Seen = seen
		a.mu.Unlock()
		a.note(fmt.Sprintf("the user's %s, %s, %s", binary.Name, binary.Digest, seen))
	}
	return all
}

func (a *arm) findOwn(ctx context.Context, binary release.Binary) string {
	nodes := clusters.With(a.live.cluster, clusters.ControlPlane, clusters.Worker)
	if binary.IsManager() {
		nodes = []clusters.Node{a.live.clients.Node(release.Management)}
	}
	files, verb := "/proc/[0-9]*/exe", "ran as"
	// These two end too soon to be caught running.
	if binary.Name == "kubeadm" || binary.Name == "kubectl" {
		files, verb = "/usr/bin/"+binary.Name, "was"
	}
	for _, node := range nodes {
		if node.Power() != clusters.Running {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		found, _ := node.Agent().Find(ctx, files, binary.Bytes, binary.Digest) // What is not found counts as not run.
		cancel()
		if found != "" {
			return fmt.Sprintf("%s %s on %s", verb, found, node.Name())
		}
	}
	return ""
}
