package capd

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/release"
)

// settings say how the managers run.
type settings struct {
	// asShipped keeps upstream's leases and probes, and adds a standby.
	asShipped bool
	// The timers are zero for upstream's.
	resync, etcdDial time.Duration
}

func deploymentsOf(managers []images.Manager, with settings) (deployments []byte, _ error) {
	for _, manager := range managers {
		documents, headers, err := split(manager)
		for n := 0; n < len(headers) && err == nil; n++ {
			if headers[n].Kind == "Deployment" {
				deployments, err = appendEdited(deployments, documents[n], func(d *appsv1.Deployment) { adapt(d, manager, with) })
			}
		}
		if err != nil {
			return nil, fmt.Errorf("the manifests of the manager %s: %w", manager.Name, err)
		}
	}
	return deployments, nil
}

// variable is one of clusterctl's, with its default.
var variable = regexp.MustCompile(`\$\{\w+:?[=-]([^}]*)\}`)

func adapt(deployment *appsv1.Deployment, manager images.Manager, with settings) {
	pod := &deployment.Spec.Template.Spec
	c := &pod.Containers[0]
	c.Name, c.Image, c.ImagePullPolicy = manager.Name, manager.Image.Component.Image, corev1.PullNever
	for a, arg := range c.Args {
		c.Args[a] = variable.ReplaceAllString(arg, "$1")
	}
	if c.Args = append(c.Args, "--profiler-address=:"+profilerPort); with.resync > 0 {
		c.Args = append(c.Args, "--sync-period="+with.resync.String())
	}
	if manager.Name == release.KCPManager && with.etcdDial > 0 {
		c.Args = append(c.Args, "--etcd-dial-timeout-duration="+with.etcdDial.String())
	}
	if manager.Name == release.CAPDManager {
		useGate(pod, c)
	}
	if with.asShipped {
		deployment.Spec.Replicas = new(int32(2))
		return
	}
	// With never two pods there is no need of a lease, which a busy host would cost the manager now and then.
	deployment.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	c.Args = slices.DeleteFunc(c.Args, func(arg string) bool { return arg == "--leader-elect" })
	// A restart would end the very hang that is to be seen.
	c.LivenessProbe = nil
	if c.ReadinessProbe != nil {
		c.ReadinessProbe.PeriodSeconds, c.ReadinessProbe.TimeoutSeconds, c.ReadinessProbe.FailureThreshold = 1, 10, 10
	}
}

// useGate takes the engine's socket and the privileges from CAPD.
func useGate(pod *corev1.PodSpec, c *corev1.Container) {
	c.SecurityContext = nil
	c.Env = slices.DeleteFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == "DOCKER_HOST" })
	c.Env = append(c.Env, corev1.EnvVar{Name: "DOCKER_HOST", Value: "unix://" + gateSocket})
	for _, volume := range pod.Volumes {
		if volume.HostPath == nil {
			continue
		}
		// It is the directory, so that the socket can be made anew.
		volume.HostPath.Path, volume.HostPath.Type = gateDir, new(corev1.HostPathDirectoryOrCreate)
		for m, mount := range c.VolumeMounts {
			if mount.Name == volume.Name {
				c.VolumeMounts[m].MountPath = gateDir
			}
		}
	}
}
