package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

func init() {
	registerFault(kind{Name: "setPodFlag", Fields: "node pod flag value", Deadline: 4 * time.Minute,
		Doc: "Puts `--flag=value` into a static pod's manifest.",
	}, func(a fields) SetPodFlag {
		return SetPodFlag{a.AnyNode(), a.Required("pod").Label(), a.Required("flag").Flag(), a.Required("value").OneLine()}
	})
}

// SetPodFlag puts --Flag=Value into a static pod's manifest. Flag has no dashes in front.
type SetPodFlag struct{ Node, Pod, Flag, Value string }

func (a SetPodFlag) String() string {
	return fmt.Sprintf("give the static pod %s on %s the flag --%s=%s", a.Pod, a.Node, a.Flag, scenario.Quote(a.Value))
}

func (a SetPodFlag) lasts() (string, bool) { return a.Node + " " + a.Pod + " " + a.Flag, true }

func (a SetPodFlag) fault(e env) Fault {
	return &podFlag{pod: newPod(e.Cluster, a.Node, a.Pod), flag: flag{a.Flag, a.Value}}
}

type podFlag struct {
	*pod
	flag   flag
	edit   *file
	before []string
}

func (p *podFlag) Inject(ctx context.Context, log io.Writer) error {
	manifest, err := access.ManifestOf(ctx, p.node, p.name)
	if err != nil {
		return err
	}
	p.edit = rewrite(p.node, manifest, func(old string) (string, error) {
		if pod, err := kubeadm.ReadPod([]byte(old)); err == nil {
			p.before = p.flag.in(append(pod.Spec.Containers[0].Command, pod.Spec.Containers[0].Args...))
		}
		return withFlags(old, p.flag)
	})
	return p.edit.Inject(ctx, log)
}

func (p *podFlag) Confirm(ctx context.Context) (string, error) {
	return p.has(ctx, []string{p.flag.String()})
}

func (p *podFlag) Heal(ctx context.Context, log io.Writer) error {
	if p.edit == nil {
		return nil
	}
	return p.edit.Heal(ctx, log)
}

func (p *podFlag) ConfirmHealed(ctx context.Context) (string, error) { return p.has(ctx, p.before) }

// has asks about the newest container, running or not, since a flag may well make it exit at once.
func (p *podFlag) has(ctx context.Context, want []string) (string, error) {
	id, args, err := p.cluster.LastStarted(ctx, p.node, p.name)
	if err != nil {
		return "", err
	}
	return p.flag.check(fmt.Sprintf("container %.12s of %s", id, p.name), args, want)
}

func (a SetPodFlag) shell(q *quoter) Commands {
	if q.addsManifest() {
		return Commands{}
	}
	change := q.setFlag(a, manifestOf(a.Pod))
	// The runtime prints JSON, which has any other word in a form of its own.
	if word := (flag{a.Flag, a.Value}).String(); change != nil && shell.Word(a.Value) == a.Value {
		change = append(change, q.on(a.Node, `until crictl inspect "$(crictl ps -aq --latest --name %s)" | grep -F -- %s; do sleep 1; done`, "^"+a.Pod+"$", `"`+word+`"`)...)
	}
	return q.file(a.Node, manifestOf(a.Pod), change)
}

// setFlag puts the flag last in the command, in place of any earlier value. It stops at a manifest that is not laid
// out as kubeadm's are.
func (q *quoter) setFlag(a SetPodFlag, manifest string) []Block {
	// JSON's strings are YAML's too.
	word, err := json.Marshal(flag{a.Flag, a.Value}.literal().String())
	if err != nil || q.In(a.Value) {
		return nil
	}
	const change = `!/^  [- ] args:/m && /^  [- ] command:\n((?:    [- ] .*\n)+)/m or die "set the flag by hand\n"; ($at, $n, $words) = ($-[1], length $1, $1); ` +
		`$words =~ s/^    - ["\x27]?--\Q$ENV{FLAG}\E=.*\n(?:      .*\n)*//mg; substr($_, $at, $n) = "$words    - $ENV{WORD}\n"`
	return q.on(a.Node, `FLAG=%s WORD=%s `+inPlace(change)+` %s`, a.Flag, string(word), manifest)
}
