// Package elector is client-go's leader election as a controller runs it, with no controller around it.
package elector

import (
	"context"
	"net"
	"os"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
)

// The defaults of Kubernetes' controllers and of controller-runtime.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// Run campaigns for a lease in kube-system until ctx ends, and again whenever it has lost it.
//
// The kubernetes Service picks an apiserver at random. So that a scenario need not wait for luck, the first
// connection goes to the address first. Later ones go to the Service.
func Run(ctx context.Context, lease, first string) error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	var connected atomic.Bool
	config.Timeout = renewDeadline / 2
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !connected.Load() {
			address = first
		}
		conn, err := (&net.Dialer{Timeout: config.Timeout}).DialContext(ctx, network, address)
		if err == nil {
			connected.Store(true)
			klog.InfoS("Opened a connection", "address", address)
		}
		return conn, err
	}
	client, err := coordination.NewForConfig(config)
	if err != nil {
		return err
	}
	identity, err := os.Hostname()
	if err != nil {
		return err
	}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: lease},
			Client:    client, LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		},
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		// Only client-go's own lines may stand in the log, since signatures read it.
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
	})
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		elector.Run(ctx)
	}
	return nil
}
