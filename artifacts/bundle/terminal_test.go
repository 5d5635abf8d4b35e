package bundle

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

func planOf(t *testing.T, fields string) scenario.Plan {
	t.Helper()
	s, err := scenario.Parse("test", []byte(`{apiVersion: relapse/v1, kind: Scenario, name: a, summary: a, fidelity: aftermath,
signature: [runningImage: {node: cp-0, container: etcd, unchanged: true}], `+fields+`}`))
	if err != nil {
		t.Fatal(err)
	}
	return s.Plans[0]
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

// paste types a text into an interactive bash in a new directory, and returns that and what was printed.
func paste(t *testing.T, text string) (dir, out string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dir = t.TempDir()
	cmd := exec.CommandContext(ctx, "bash", "--norc", "--noediting", "-i")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "PS1=", "PS2="}
	cmd.Stdin = strings.NewReader("sleep() { :; }\n" + text + "\nwait; exit 0\n")
	// An interactive shell would take the terminal of whoever runs the tests.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s, from:\n%s", err, printed, text)
	}
	return dir, string(printed)
}

// nodes stands in for Docker, and for the programs of a node. Each of those writes its node and its arguments to calls.
// settle is replaced, as it waits for time to pass.
const nodes = `docker() {
  case $1 in
    inspect) echo running ;;
    logs) echo 'Reached target Multi-User System.' ;;
    exec)
      local variables=()
      shift
      while [ "$1" = -e ]; do [[ $2 == *=* ]] || [ -z "${!2-}" ] || variables+=("$2=${!2}"); shift 2; done
      env -i "PATH=$PATH" "HOME=$HOME" "NODE=$1" "${variables[@]}" "${@:2:4}" "settle() { :; }; $(declare -f call hostname kubelet kubectl crictl kubeadm install systemctl sleep)
${6/settle ()/unused ()}" ;;
  esac
}
call() { echo "${NODE-host}: $*" >>calls; }
hostname() { echo "${NODE-node}"; }
kubelet() { echo 'Kubernetes '; }
kubectl() { call kubectl "$@"; }
crictl() { cat "$1.txt" 2>/dev/null; }
kubeadm() { call kubeadm "$@"; }
install() { call install "$@"; }
systemctl() { call systemctl "$@"; }
`

// pasteSteps pastes those to the failure, and returns the calls that they have made.
func pasteSteps(t *testing.T, r recipe, standIns string) string {
	t.Helper()
	list := r.provoke()
	dir, _ := paste(t, nodes+standIns+"\ntest() { :; }\n"+r.firstBlock(list)+"\n"+textOf(list))
	return readIn(t, dir, "calls")
}

func wantInOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest := text
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or comes too early in:\n%s", want, text)
		}
	}
}

func TestAnUpgradeTakesEachNodeInTurnAndStopsAtAFailure(t *testing.T) {
	r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, controlPlanes: 3, workers: 1, spares: 1},
fault: [forgetNode: {node: cp-1}, stopService: {node: cp-2, service: a}], trigger: [kubeadmUpgrade: {}]`), steps.Masks{})
	calls := pasteSteps(t, r, "")
	wantInOrder(t, calls, "repro-control-plane: kubectl delete node --ignore-not-found repro-control-plane2", "repro-control-plane3: systemctl stop a",
		"repro-control-plane: kubeadm upgrade apply v1.34.3", "drain repro-control-plane ", "repro-control-plane: systemctl restart kubelet", "uncordon repro-control-plane\n",
		"repro-control-plane3: kubeadm upgrade node", "repro-worker: kubeadm upgrade node", "repro-control-plane: kubectl drain repro-worker",
		"repro-worker: systemctl restart kubelet", "repro-control-plane: kubectl uncordon repro-worker", "repro-control-plane4: install /kind/relapse/v1.34.3/kubeadm")
	if strings.Contains(calls, "repro-control-plane2:") {
		t.Errorf("a node that was given up is upgraded:\n%s", calls)
	}
	if calls = pasteSteps(t, r, `kubeadm() { call kubeadm "$@"; false; }`); !strings.HasSuffix(calls, "SystemVerification\n") || strings.Contains(calls, "upgrade node") {
		t.Errorf("after a failure come:\n%s", calls)
	}
}

func TestAFaultBesideTheTriggerWaitsForItsEvent(t *testing.T) {
	// The trigger ends only once the fault has come, and the fault comes only after the trigger's line.
	for when, event := range map[string]string{
		`{output: {step: go, matches: 'now \d+!'}}`:                     `echo "now 1!"`,
		`{log: {node: cp-0, container: etcd, matches: ^a b, times: 2}}`: `echo id >ps.txt; printf "a b\nx\na b\n" >logs.txt`,
	} {
		for _, workers := range []string{"0", "1"} {
			r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4, workers: `+workers+`}, fault: [{when: `+when+`, stopService: {node: cp-0, service: a}}],
trigger: [{id: go, command: {node: cp-0, run: 'kubeadm begins; `+event+`; until grep -q "stop a" calls; do :; done; kubeadm ends'}}]`), steps.Masks{})
			calls := pasteSteps(t, r, "")
			wantInOrder(t, calls, "kubeadm begins", "systemctl stop a", "kubeadm ends")
		}
	}
}

func TestAValueThatIsCapturedOnOneNodeReachesAnotherAsText(t *testing.T) {
	r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4, workers: 1}, fault: [stopService: {node: cp-0, service: a}],
trigger: [command: {node: cp-0, capture: SEEN, run: "cat <<'END'\n$(false) !x\nEND"}, command: {node: worker-0, run: 'kubeadm "$SEEN" "$CP_0"'}]`), steps.Masks{})
	calls := pasteSteps(t, r, "")
	wantInOrder(t, calls, "repro-worker: kubeadm $(false) !x repro-control-plane\n")
}

func TestTheStepsEndWhereTheRunFailed(t *testing.T) {
	r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4}, fault: [stopService: {node: cp-0, service: a}],
trigger: [command: {node: cp-0, run: kubeadm first}, command: {node: cp-0, run: kubeadm second}]`), steps.Masks{})
	r.failed = evidence.Step{Number: 2}
	if calls := pasteSteps(t, r, ""); !strings.HasSuffix(calls, "kubeadm first\n") {
		t.Errorf("the calls are:\n%s", calls)
	}
}

// rolling is a management cluster whose owners each take one look to catch up with a patch. A new Machine replaces the old.
const rolling = `kubectl() {
  case "$*" in
    patch*) call "$@"; touch behind rolled ;;
    'get machines --sort-by'*) printf 'machine/%s\n' c-md-x "$([ -e rolled ] && echo c-new || echo c-old)" ;;
    *'-o json') call "$@"; echo '{"metadata": {"generation": 2}, "spec": {"replicas": 1},
      "status": {"observedGeneration": 2, "replicas": '$(rm behind 2>/dev/null && echo 2 || echo 1)', "readyReplicas": 1, "updatedReplicas": 1}}' ;;
  esac
}`

func TestARolloutTakesTheWorkersAfterTheControlPlaneAndNamesTheNewMachines(t *testing.T) {
	need(t, "jq")
	r := newRecipe(planOf(t, `cluster: {provider: capd, clusterAPI: v1.8.4, kubernetes: v1.29.4, upgradeTo: v1.30.3, workers: 1},
fault: [stopService: {node: worker-0, service: a}], trigger: [rollout: {}, command: {node: cp-1, run: 'kubeadm "$CP_0"'}]`), steps.Masks{})
	calls := pasteSteps(t, r, rolling)
	wantInOrder(t, calls, "c-md-x: systemctl stop a", "patch kubeadmcontrolplane/repro-capd --type merge -p spec: {version: v1.30.3", "get kubeadmcontrolplane/", "get kubeadmcontrolplane/",
		"patch machinedeployment/repro-capd-md", "get kubeadmcontrolplanes,", "get kubeadmcontrolplanes,", "c-new: kubeadm c-old")
}

func TestNoStepIsTakenInTheWrongPlace(t *testing.T) {
	if _, err := os.Stat("/kind/kubeadm.conf"); err == nil {
		t.Skip("this is a node of kind")
	}
	for workers, want := range map[string]string{"0": "not a node of kind", "1": "not made in this directory"} {
		r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4, workers: `+workers+`}, fault: [stopService: {node: cp-0, service: a}], trigger: [observe: {for: 1s}]`), steps.Masks{})
		script, _ := r.script()
		for _, text := range []string{"(\n" + script + ")", r.firstBlock(r.provoke()) + "\n" + textOf(r.provoke())} {
			dir, out := paste(t, nodes+"touch calls\n"+text)
			if calls := readIn(t, dir, "calls"); calls != "" || !strings.Contains(out, want) {
				t.Errorf("with %s workers the calls are %q, after %s", workers, calls, out)
			}
		}
	}
}

func TestAScriptThatFailsIsNotWaitedFor(t *testing.T) {
	for _, workers := range []string{"0", "1"} {
		r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4, workers: `+workers+`},
fault: [command: {node: cp-0, run: 'kubeadm tried; false', confirm: 'echo probed >>calls'}], trigger: [observe: {for: 1s}]`), steps.Masks{})
		if calls := pasteSteps(t, r, ""); !strings.HasSuffix(calls, "kubeadm tried\n") {
			t.Errorf("with %s workers the calls are:\n%s", workers, calls)
		}
	}
}

func TestALoneKubeletThatNeverReportsDoesNotFailTheUpgrade(t *testing.T) {
	r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3}, fault: [stopService: {node: cp-0, service: a}],
trigger: [kubeadmUpgrade: {}, command: {node: cp-0, run: kubeadm later}]`), steps.Masks{})
	wantInOrder(t, pasteSteps(t, r, "kubelet() { echo old; }; set -e"), "restart kubelet", "kubeadm later")
}

func TestADeletedObjectComesBackWithItsData(t *testing.T) {
	r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4}, fault: [{id: gone, delete: {namespace: a, object: configmap/a}}, heal: {step: gone}], trigger: [observe: {for: 1s}]`), steps.Masks{})
	const kubectl = `kubectl() { case "$*" in *' get '*) printf 'data:\n  uid: a\nmetadata:\n  uid: b\nspec:\n  uid: c\n' ;; create*) cp "$3" calls ;; esac; }`
	if got := pasteSteps(t, r, kubectl); got != "data:\n  uid: a\nmetadata:\nspec:\n  uid: c\n" {
		t.Errorf("it comes back as:\n%s", got)
	}
}
