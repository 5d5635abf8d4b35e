package capd

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/wait"
)

const (
	holdAddress = "127.0.0.1:9466"
	// holdLimit is the most that an apiserver allows.
	holdLimit = 30 * time.Second
	kcpUser   = "system:serviceaccount:capi-kubeadm-control-plane-system:capi-kubeadm-control-plane-manager"
	// kcpHook keeps a Machine that is being deleted until KCP has removed its etcd member.
	kcpHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"
)

// holder is an admission webhook on the management node, which answers KCP's writes only when relapse says so.
//
// It stays for as long as the cluster does. The node may be down as a step ends, and a webhook that nobody serves would
// then refuse all that KCP does.
type holder struct {
	// reached is called for one write at a time. It is nil between steps.
	reached func(write string) (fails bool)
	mu      sync.Mutex
	// asked is set once the apiserver has called.
	asked atomic.Bool
	// overrun gets a write that the apiserver has given up on.
	overrun func(write string)
	webhook *admissionv1.ValidatingWebhookConfiguration
	stop    func()
}

func (h *holder) set(reached func(string) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reached = reached
}

func (h *holder) fails(ctx context.Context, write string) bool {
	// A request also ends when a fault kills its sender or its apiserver, which is as meant.
	late := time.AfterFunc(holdLimit-time.Second, func() { h.overrun(write) })
	defer context.AfterFunc(ctx, func() { late.Stop() })()
	defer late.Stop()
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.reached != nil && ctx.Err() == nil && h.reached(write)
}

// writeOf names a request. It is empty for one that only keeps an object up to date, as KCP does whenever it looks.
func writeOf(request *reviewv1.AdmissionRequest) string {
	resource := request.Resource.Resource
	var before, after metav1.PartialObjectMetadata
	// A request that lacks one of the two leaves that empty.
	_, _ = json.Unmarshal(request.OldObject.Raw, &before), json.Unmarshal(request.Object.Raw, &after)
	switch {
	case request.DryRun != nil && *request.DryRun:
	case request.Operation == reviewv1.Create:
		return "create " + resource
	case request.Operation == reviewv1.Delete,
		metav1.HasAnnotation(before.ObjectMeta, kcpHook) && !metav1.HasAnnotation(after.ObjectMeta, kcpHook):
		return strings.ToLower(string(request.Operation)) + " " + resource + "/" + request.Name
	}
	return ""
}

func (h *holder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review reviewv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "want an AdmissionReview", http.StatusBadRequest)
		return
	}
	h.asked.Store(true)
	review.Response = &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if name := writeOf(review.Request); name != "" && h.fails(r.Context(), name) {
		review.Response.Allowed, review.Response.Result = false, &metav1.Status{Code: http.StatusInternalServerError, Message: "the scenario lets this request fail"}
	}
	review.Request = nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // A fault may have ended the apiserver.
}

func (c *Cluster) HoldKCP(ctx context.Context, reached func(write string) (fails bool)) (release func(), _ error) {
	if c.holder == nil {
		if err := c.addHolder(ctx); err != nil {
			return nil, err
		}
	}
	c.holder.set(reached)
	return func() { c.holder.set(nil) }, nil
}

func (c *Cluster) addHolder(ctx context.Context) error {
	host, _, _ := strings.Cut(holdAddress, ":")
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	h := &holder{webhook: holdingWebhook(chain), overrun: func(write string) {
		_ = c.noteTrouble(fmt.Errorf("the steps at the moment %q took longer than the %s for which KCP can be held", write, holdLimit))
	}}
	h.stop, c.holder = h.serve(ctx, c.Management().Agent(), pair), h
	if err := write(ctx, func(ctx context.Context) error { return client.IgnoreAlreadyExists(c.api.Create(ctx, h.webhook)) }); err != nil {
		return err
	}
	// The apiserver learns of it only after a moment, and the first write must not slip by.
	return wait.For(ctx, "the webhook", 100*time.Millisecond, time.Minute, func(ctx context.Context) error {
		err := c.api.Patch(ctx, c.kcp(), client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
		if !h.asked.Load() {
			return errors.Join(errors.New("it has not been called"), err)
		}
		return nil
	})
}

// removeHolder is for a cluster that outlives relapse.
func (c *Cluster) removeHolder() {
	if c.holder == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := c.api.Delete(ctx, c.holder.webhook); err != nil {
		c.host.Cache.Progress.Printf("KCP can write nothing until you delete the ValidatingWebhookConfiguration %s on the management node: %v", c.holder.webhook.Name, err)
	}
}

// serve listens again whenever the node has been down. It takes an agent of its own, since the node's listens for the gate.
func (h *holder) serve(ctx context.Context, beside *agent.Client, pair tls.Certificate) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	own := &agent.Client{Start: beside.Start}
	server := &http.Server{Handler: h, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}}
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = wait.Until(ctx, "the hold to end", 500*time.Millisecond, func(ctx context.Context) error {
			listener, err := own.Listen(ctx, holdAddress)
			if err != nil {
				return err
			}
			return server.ServeTLS(listener, "", "")
		})
	})
	return func() {
		cancel()
		// All that they could report is that a connection has ended.
		_, _ = server.Close(), own.Close()
		serving.Wait()
	}
}

func holdingWebhook(authority []byte) *admissionv1.ValidatingWebhookConfiguration {
	var groups []string
	for _, prefix := range []string{"", "bootstrap.", "controlplane.", "infrastructure."} {
		groups = append(groups, prefix+"cluster.x-k8s.io")
	}
	return &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "relapse"}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "hold.relapse.invalid", ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://" + holdAddress), CABundle: authority},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.OperationAll}, Rule: admissionv1.Rule{APIGroups: groups, APIVersions: []string{"*"}, Resources: []string{"*"}},
		}},
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "kcp-or-probe", Expression: `request.userInfo.username == "` + kcpUser + `" ? !request.dryRun : request.dryRun && request.kind.kind == "KubeadmControlPlane"`,
		}},
		TimeoutSeconds: new(int32(holdLimit.Seconds())), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}}
}
