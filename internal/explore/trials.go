// Package explore searches an operation of kubeadm's, or a rollout of KCP's, for bugs: it gives each trial one fault at one moment, judges what
// is left after the heal and the retry, and writes each finding as a scenario. It decides what to run, and runs nothing.
package explore

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

// fault is one that an exploration tries.
type fault struct {
	name string
	// step is its action in a scenario. NODE stands for where kubeadm runs, and MEMBER for a node that has etcd.
	step string
	// lasts is true of one that has to be healed.
	lasts bool
	fits  func(evidence.Moment, scenario.Cluster) bool
}

func anywhere(evidence.Moment, scenario.Cluster) bool { return true }

func stacked(_ evidence.Moment, c scenario.Cluster) bool { return !c.ExternalEtcd }

var faults = []fault{
	{"killKubeadm", "killKubeadm: {}", false, anywhere},
	{"restartNode", "restartNode: {node: NODE}", false, anywhere},
	{"failWrite", "failWrite: {}", false, func(m evidence.Moment, _ scenario.Cluster) bool { return m.NeedsSpace() }},
	{"failRequest", "failRequest: {}", false, func(m evidence.Moment, _ scenario.Cluster) bool { return m.IsRequest() }},
	{"loseReply", "loseReply: {}", false, func(m evidence.Moment, _ scenario.Cluster) bool { return m.IsRequest() && !m.Refused }},
	{"stopKubelet", "stopService: {node: NODE, service: kubelet}", true, anywhere},
	{"stopContainerd", "stopService: {node: NODE, service: containerd}", true, anywhere},
	// stopPod would move the manifest that kubeadm is about to. Without that, the kubelet starts a dead etcd again.
	{"killEtcd", "killPod: {node: MEMBER, pod: etcd}", false, stacked},
	{"pauseEtcd", "pausePod: {node: MEMBER, pod: etcd}", true, stacked},
	{"cutEtcd", "rejectTraffic: {node: NODE, port: 2379}", true, func(m evidence.Moment, _ scenario.Cluster) bool { return !scenario.IsWorker(m.Node) }},
	{"partition", "partition: {nodes: [NODE]}", true, func(_ evidence.Moment, c scenario.Cluster) bool { return len(c.NodeNames()) > 1 }},
}

// rolloutFaults all pass by themselves. KCP makes few writes, and one that lasts would keep it from the next.
var rolloutFaults = []fault{
	{"killKCP", "killManager: {manager: kcp}", false, anywhere},
	{"killCore", "killManager: {manager: core}", false, anywhere},
	{"killBootstrap", "killManager: {manager: bootstrap}", false, anywhere},
	{"killCAPD", "killManager: {manager: capd}", false, anywhere},
	{"restartNode", "restartNode: {node: NODE}", false, anywhere},
	{"failRequest", "failRequest: {}", false, anywhere},
	{"killEtcd", "killPod: {node: etcd-leader, pod: etcd}", false, anywhere},
}

func faultsOn(cluster scenario.Cluster) []fault {
	return scenario.Either(cluster.Managed(), rolloutFaults, faults)
}

func namesOf(some []fault) []string {
	return scenario.Each(some, func(f fault) string { return f.name })
}

// Faults names all that an exploration may try.
func Faults() []string {
	names := namesOf(faults)
	return append(names, slices.DeleteFunc(namesOf(rolloutFaults), func(name string) bool { return slices.Contains(names, name) })...)
}

// Trial is one fault at one moment.
type Trial struct {
	Fault  string          `json:"fault"`
	Moment evidence.Moment `json:"moment"`
	// Until is where a fault that lasts is healed.
	Until evidence.Moment `json:"until,omitzero"`
}

func (t Trial) String() string {
	text := t.Fault + " at " + t.Moment.String()
	if t.Until.Name == "" {
		return text
	}
	return text + ", until " + scenario.Either(t.Until.Name == evidence.Exit, "kubeadm exits", t.Until.String())
}

// suits leaves out the faults that cannot be healed in a reset, which takes the node's kubelet and etcd away itself.
func (t Trial) suits(plan scenario.Plan) bool {
	return plan.StepWithID(t.Moment.Step).Kind != "reset" || !slices.Contains([]string{"stopKubelet", "killEtcd", "pauseEtcd"}, t.Fault)
}

// key is the same in every run.
func (t Trial) key() string { return t.Moment.Step + ": " + t.String() }

// isIn goes by the trial and not by its place, since the sound runs of two shards may differ in a moment.
func (t Trial) isIn(shard nightly.Shard) bool {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(t.key())) // A hash takes anything.
	return int(sum.Sum64()>>32)%shard.Count == shard.Index-1
}

// member is the node whose etcd a fault strikes: kubeadm's if that has one by then, going by a sound run's moments.
func (t Trial) member(sound []evidence.Moment) string {
	started := slices.IndexFunc(sound, func(m evidence.Moment) bool { return m.Node == t.Moment.Node && m.Name == "start etcd" })
	joined := started >= 0 && started <= slices.IndexFunc(sound, t.Moment.Is)
	return scenario.Either(joined || strings.HasPrefix(t.Moment.Node, "cp-"), t.Moment.Node, "cp-0")
}

// steps are those of its scenario's fault.
func (t Trial) steps(sound []evidence.Moment, cluster scenario.Cluster) []string {
	faults := faultsOn(cluster)
	i := slices.IndexFunc(faults, func(f fault) bool { return f.name == t.Fault })
	if i < 0 {
		return nil
	}
	when := func(m evidence.Moment) string {
		times := scenario.Either(m.Times > 1, fmt.Sprintf(", times: %d", m.Times), "")
		return fmt.Sprintf("when: {moment: {step: %s, node: %s, name: %q%s}}\n", m.Step, m.Node, m.Name, times)
	}
	inject := when(t.Moment) + strings.NewReplacer("NODE", t.Moment.Node, "MEMBER", t.member(sound)).Replace(faults[i].step)
	if !faults[i].lasts {
		return []string{inject}
	}
	return []string{"id: explored-fault\n" + inject, when(t.Until) + "heal: {step: explored-fault}"}
}

// kindOf is the same for moments at which much the same is likely to go wrong.
func kindOf(m evidence.Moment) string {
	words := strings.Fields(m.Name)
	if m.Verb() == "etcd" || m.Node == release.Management {
		return m.Name
	} else if len(words) < 2 || !path.IsAbs(words[1]) {
		return m.Verb()
	}
	// Below /etc/kubernetes/tmp/NAME, one directory is like another.
	dirs := strings.Split(path.Dir(words[1]), "/")
	return m.Verb() + " " + path.Join(dirs[:min(len(dirs), 5)]...)
}

// trialsAt gives a fault that lasts two ends: kubeadm's exit, and its next moment of another kind.
func trialsAt(moments []evidence.Moment, f fault) (long, brief []Trial) {
	trial := Trial{Fault: f.name, Moment: moments[0]}
	if !f.lasts {
		return []Trial{trial}, nil
	}
	for _, later := range moments[1:] {
		if trial.Until = later; later.Name == evidence.Exit {
			return []Trial{trial}, brief
		} else if brief == nil && kindOf(later) != kindOf(trial.Moment) {
			brief = []Trial{trial}
		}
	}
	return nil, nil
}

// pair is the trials of one fault at one kind of moment.
type pair struct {
	kind, fault string
	long, brief []Trial
}

// order returns every trial. Each kind of moment and each fault has its turn before any has two, as far as they fit
// together, and each pair of the two has its turn before any pair has a second.
func order(moments []evidence.Moment, cluster scenario.Cluster, wanted func(Trial) bool, seed uint64) (all []Trial) {
	var pairs []*pair
	known := map[[2]string]*pair{}
	for i, moment := range moments {
		for _, f := range faultsOn(cluster) {
			if moment.Name == evidence.Exit || !f.fits(moment, cluster) || !wanted(Trial{Fault: f.name, Moment: moment}) {
				continue
			}
			key := [2]string{kindOf(moment), f.name}
			if known[key] == nil {
				known[key] = &pair{kind: key[0], fault: key[1]}
				pairs = append(pairs, known[key])
			}
			long, brief := trialsAt(moments[i:], f)
			known[key].long, known[key].brief = append(known[key].long, long...), append(known[key].brief, brief...)
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	shuffle(random, pairs)
	var queues [][]Trial
	for turns := map[string]int{}; len(pairs) > 0; {
		next := slices.MinFunc(pairs, func(a, b *pair) int {
			return cmp.Or(cmp.Compare(turns[a.kind], turns[b.kind]), cmp.Compare(turns[a.fault], turns[b.fault]))
		})
		pairs = slices.DeleteFunc(pairs, func(p *pair) bool { return p == next })
		turns[next.kind]++
		turns[next.fault]++
		queues = append(queues, slices.Concat(shuffle(random, next.long), shuffle(random, next.brief)))
	}
	for round := 0; len(queues) > 0; round++ {
		queues = slices.DeleteFunc(queues, func(queue []Trial) bool { return len(queue) <= round })
		for _, queue := range queues {
			all = append(all, queue[round])
		}
	}
	return all
}

func shuffle[T any](random *rand.Rand, items []T) []T {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
