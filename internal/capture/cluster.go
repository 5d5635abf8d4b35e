package capture

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/relapse/relapse/internal/kubeadm"
)

// documentOf maps each of kubeadm's ConfigMaps to the key that has its document.
var documentOf = map[string]string{"kubeadm-config": kubeadm.Cluster, "kubelet-config": "kubelet", "kube-proxy": "config.conf"}

// readCluster finds what kubeadm knows of the cluster, by which an edit by hand is told from a setting. stored is a copy
// of it that stays as it is. It has no document if none is found.
func (c *Capture) readCluster(ctx context.Context, options Options) (stored *kubeadm.Config, err error) {
	text := options.KubeadmConfig
	if text == "" {
		var found []string
		if filepath.Clean(options.Root) == "/" {
			found, err = c.askAPI(ctx)
		} else {
			found, err = readEtcd(filepath.Join(options.Root, "var/lib/etcd/member/snap/db"))
		}
		if text = strings.Join(found, "\n---\n"); err != nil || text == "" {
			c.note("kubeadm's configuration was not found (%v), so every flag that is not kubeadm's own counts as an edit by hand. "+
				"Give --kubeadm-config the output of: kubectl -n kube-system get cm kubeadm-config kubelet-config kube-proxy -o yaml", cmp.Or(err, errors.New("there is no such ConfigMap")))
			return kubeadm.Merge(), ctx.Err()
		}
	}
	if c.config, err = kubeadm.Parse(text); err != nil {
		return nil, fmt.Errorf("kubeadm's configuration: %w", err)
	}
	return kubeadm.Merge(c.config), nil
}

// askAPI also gives the rehearsal the smallest shape in which the cluster's nodes can take over from each other.
func (c *Capture) askAPI(ctx context.Context) (documents []string, err error) {
	config, err := clientcmd.BuildConfigFromFlags("", "/etc/kubernetes/admin.conf")
	if err != nil {
		return nil, err
	}
	config.Timeout, config.UserAgent = 10*time.Second, "relapse"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"kubeadm-config", "kubelet-config", "kube-proxy"} {
		// A cluster need not have the last two.
		if found, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{}); err == nil {
			documents = append(documents, found.Data[documentOf[name]])
		} else if documents == nil {
			return nil, err
		}
	}
	const role = "node-role.kubernetes.io/control-plane"
	planes, planesErr := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: role, Limit: 2})
	workers, workersErr := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "!" + role, Limit: 2})
	if err := cmp.Or(planesErr, workersErr); err != nil {
		c.note("The Nodes could not be listed (%v), so the rehearsal has one.", err)
	}
	if c.rehearsal.Cluster.Workers = len(workers.Items); len(planes.Items) > 1 {
		c.rehearsal.Cluster.ControlPlanes = 3
	}
	return documents, nil
}

// readEtcd looks through a copy of etcd's database, which has each revision of each key, the oldest first.
func readEtcd(file string) (documents []string, err error) {
	// bbolt panics on pages that were torn as a running member's file was copied.
	defer func() {
		if cause := recover(); cause != nil {
			documents, err = nil, fmt.Errorf("%s is damaged: %v", file, cause)
		}
	}()
	db, err := bbolt.Open(file, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	const prefix = "/registry/configmaps/kube-system/"
	latest := map[string]string{}
	err = db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("key")).ForEach(func(_, record []byte) error {
			var pair mvccpb.KeyValue
			if !bytes.Contains(record, []byte(prefix)) || pair.Unmarshal(record) != nil {
				return nil
			}
			if name, _ := strings.CutPrefix(string(pair.Key), prefix); documentOf[name] != "" {
				var stored corev1.ConfigMap
				_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(pair.Value, nil, &stored) // One that is deleted or encrypted has no data.
				latest[name] = stored.Data[documentOf[name]]
			}
			return nil
		})
	})
	if latest["kubeadm-config"] == "" {
		return nil, err
	}
	return slices.DeleteFunc([]string{latest["kubeadm-config"], latest["kubelet-config"], latest["kube-proxy"]}, func(text string) bool { return text == "" }), err
}
