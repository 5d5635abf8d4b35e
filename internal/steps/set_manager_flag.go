package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerFault(kind{Name: "setManagerFlag", Fields: "manager flag value", Deadline: 4 * time.Minute,
		Doc: "`capd` only. Restarts the manager `core`, `bootstrap`, `kcp` or `capd` with `--flag=value`.",
	}, func(a fields) SetManagerFlag {
		a.Required("manager")
		return SetManagerFlag{a.Manager(), a.Required("flag").Flag(), a.Required("value").OneLine()}
	})
}

// SetManagerFlag restarts one of Cluster API's managers with --Flag=Value. Flag has no dashes in front.
type SetManagerFlag struct{ Manager, Flag, Value string }

func (a SetManagerFlag) String() string {
	return fmt.Sprintf("restart the manager %s with %s", a.Manager, scenario.Quote("--"+a.Flag+"="+a.Value))
}

func (a SetManagerFlag) fault(e env) Fault {
	return &managerFlag{cluster: e.Managed, manager: a.Manager, flag: flag{a.Flag, a.Value}}
}

type managerFlag struct {
	cluster clusters.Managed
	manager string
	flag    flag
	// before is nil until the flag has been set.
	before []string
}

func (m *managerFlag) Inject(ctx context.Context, _ io.Writer) (err error) {
	m.before, err = wait.Value(ctx, "the manager "+m.manager, pollInterval, func(ctx context.Context) ([]string, error) { return m.cluster.ManagerArgs(ctx, m.manager) })
	if err != nil {
		return err
	}
	return m.cluster.SetManagerArgs(ctx, m.manager, m.flag.literal().set(slices.Clone(m.before)))
}

func (m *managerFlag) Heal(ctx context.Context, _ io.Writer) error {
	if m.before == nil {
		return nil
	}
	return m.cluster.SetManagerArgs(ctx, m.manager, m.before)
}

func (m *managerFlag) Confirm(ctx context.Context) (string, error) {
	return m.has(ctx, []string{m.flag.literal().String()})
}

func (m *managerFlag) ConfirmHealed(ctx context.Context) (string, error) {
	return m.has(ctx, m.flag.in(m.before))
}

func (m *managerFlag) has(ctx context.Context, want []string) (string, error) {
	args, err := m.cluster.ManagerArgs(ctx, m.manager)
	if err != nil {
		return "", err
	}
	return m.flag.check("the ready pod of the manager "+m.manager, args, want)
}

// shell puts the flag last, where it overrides any earlier value.
func (a SetManagerFlag) shell(q *quoter) Commands {
	word, err := json.Marshal(flag{a.Flag, a.Value}.literal().String())
	if err != nil || q.In(a.Value) {
		return Commands{}
	}
	namespace, _ := release.ManagerLease(a.Manager)
	patch := fmt.Sprintf(`[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": %s}]`, word)
	return Commands{Do: q.on(OnHost, "kubectl -n %s patch %s --type json -p %s\nkubectl -n %[1]s rollout status %[2]s", namespace, DeploymentOf(a.Manager), patch)}
}

// DeploymentOf names a manager's Deployment as clusterctl installs it.
func DeploymentOf(manager string) string {
	namespace, _ := release.ManagerLease(manager)
	return "deployment/" + strings.TrimSuffix(namespace, "system") + "controller-manager"
}
