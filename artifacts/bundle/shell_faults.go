package bundle

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

// faultCommands has none for a fault that takes a program of relapse's own, as those of disks do.
func (r recipe) faultCommands(step scenario.Step, action scenario.Action) commands {
	q := &quoter{masks: r.masks, step: step.Number, words: map[string]string{}}
	on, saved := q.on, r.saved(step)
	file := func(node, path string, change []block) commands {
		if saved == "" || change == nil {
			return commands{do: change}
		}
		keep := on(node, `rm -f `+saved+`; [ ! -f %s ] || cp --preserve=mode,ownership -- %[1]s `+saved, path)
		return commands{append(keep, change...), on(node, `if [ -e `+saved+` ]; then cp --preserve=mode,ownership -T -- `+saved+` %s; else rm -f -- %[1]s; fi`, path)}
	}
	switch a := action.(type) {
	case scenario.CopyFile:
		return file(a.Node, a.To, on(a.Node, `cp -T -- %s %s`, a.From, a.To))
	case scenario.RemoveFile:
		return file(a.Node, a.Path, on(a.Node, `rm -- %s`, a.Path))
	case scenario.WriteFile:
		return file(a.Node, a.Path, on(a.Node, `mkdir -p "$(dirname %s)"; printf %%s %s >%[1]s`, a.Path, a.Content))
	case scenario.EditFile:
		return file(a.Node, a.Path, q.edit(a))
	case scenario.DamageFile:
		return file(a.Node, a.Path, q.damage(a, fmt.Sprint(a.Offset), fmt.Sprint(a.Length)))
	case scenario.ResolveName:
		return file(a.Node, "/etc/hosts", q.resolve(a, "/etc/hosts"))
	case scenario.SetPodFlag:
		if r.addsManifest(step) {
			return commands{}
		}
		return file(a.Node, manifestOf(a.Pod), q.setFlag(a, manifestOf(a.Pod)))
	case scenario.DisruptService:
		signal := func(name string) []block {
			return on(a.Node, `systemctl kill --kill-who=main --signal=%s %s`, name, a.Service)
		}
		start := on(a.Node, `systemctl start %s`, a.Service)
		return map[scenario.Verb]commands{
			scenario.Stop: {on(a.Node, `systemctl stop %s`, a.Service), start}, scenario.Restart: {on(a.Node, `systemctl restart %s`, a.Service), start},
			scenario.Kill: {signal("KILL"), start}, scenario.Pause: {signal("STOP"), signal("CONT")},
		}[a.Verb]
	case scenario.SetServiceFlag:
		if r.in(a.Value) {
			return commands{}
		}
		// It has to sort after those of earlier steps.
		dropIn := fmt.Sprintf("/etc/systemd/system/%s.service.d/zz-step-%03d.conf", a.Service, step.Number)
		word := shell.UnitWord("--" + a.Flag + "=" + a.Value)
		restart := on(a.Node, `systemctl daemon-reload; systemctl restart %s`, a.Service)
		add := on(a.Node, `start=$(systemctl cat %s | grep '^ExecStart=.' | tail -n 1); mkdir -p "$(dirname %s)"
printf '[Service]\nExecStart=\n%%s %%s\n' "$start" %s >%[2]s`, a.Service, dropIn, word)
		return commands{append(add, restart...), append(on(a.Node, `rm %s`, dropIn), restart...)}
	case scenario.DisruptNode:
		docker := func(verb string) []block { return on(host, `docker `+verb+` `+nameOf(a.Node)) }
		// On cgroup v2, a command that enters a node as it boots keeps its kubelet from starting.
		start := on(host, fmt.Sprintf(`docker start %s
until docker logs --since "$(docker inspect -f '{{.State.StartedAt}}' %[1]s)" %[1]s | grep 'Multi-User System'; do sleep 1; done`, nameOf(a.Node)))
		return map[scenario.Verb]commands{
			scenario.Stop: {docker("kill"), start}, scenario.Pause: {docker("pause"), docker("unpause")},
			scenario.Restart: {append(docker("kill"), start...), start},
		}[a.Verb]
	case scenario.DisruptPod:
		if a.Verb == scenario.Stop && r.addsManifest(step) {
			return commands{}
		}
		signal := func(name string) []block { return on(a.Node, `kill -s %s "$(pid_of %s)"`, name, a.Pod) }
		away, back := "/etc/kubernetes/"+a.Pod+".yaml", on(a.Node, `: the kubelet starts it again`)
		return map[scenario.Verb]commands{
			scenario.Stop:    {on(a.Node, `mv %s %s`, manifestOf(a.Pod), away), on(a.Node, `mv %s %s`, away, manifestOf(a.Pod))},
			scenario.Restart: {on(a.Node, `crictl stop --timeout 30 "$(crictl ps -q --name %s)"`, "^"+a.Pod+"$"), back},
			scenario.Kill:    {signal("KILL"), back}, scenario.Pause: {signal("STOP"), signal("CONT")},
		}[a.Verb]
	case scenario.BlockTraffic:
		return commands{r.firewall(a, "--insert"), r.firewall(a, "--delete")}
	case scenario.RemoveEtcdMember:
		return commands{do: on(firstNode, `etcdctl member remove "$(member `+nameOf(a.Node)+`)"`)}
	case scenario.MoveEtcdLeader:
		const all = `"$(etcdctl member list | awk -F ', ' '{ print $5 }' | paste -sd,)"`
		return commands{do: on(firstNode, `etcdctl --endpoints `+all+` --command-timeout 10m move-leader "$(member `+nameOf(a.To)+`)"`)}
	case scenario.Command:
		return commands{q.bash(a.Node, a.Run, a.Capture), q.bash(a.Node, a.Undo, "")}
	case scenario.Apply:
		var found commands
		for _, object := range a.Objects {
			found.do = append(found.do, q.apply(object.JSON)...)
		}
		return found
	case scenario.Delete:
		return commands{do: on(firstNode, `kubectl -n %s delete --wait=false %s`, a.Namespace, a.Object)}
	case scenario.ProtectPod:
		return commands{
			on(firstNode, `kubectl -n kube-system create pdb %s --min-available 1 --selector %s`, a.Name, "run="+a.Name),
			on(firstNode, `kubectl -n kube-system delete pdb %s`, a.Name),
		}
	case scenario.HoldDeletion:
		hook := a.At + ".delete.hook.machine.cluster.x-k8s.io/hold"
		return commands{on(management, `kubectl annotate machine `+nameOf(a.Node)+` %s`, hook+"=true"), on(management, `kubectl annotate machine `+nameOf(a.Node)+` %s`, hook+"-")}
	}
	return commands{}
}

// bash gives a scenario's own script a shell of its own, as it had in the run.
func (q *quoter) bash(node, script, capture string) []block {
	if script = strings.TrimSpace(script); script == "" {
		return nil
	}
	text := "(\nset -euo pipefail\n" + script + "\n) </dev/null"
	// The text of a bug report cannot hold control characters either.
	if q.in(script) || artifacts.Printable(script) != script {
		text = q.on(node, `bash -euo pipefail -c %s </dev/null`, script)[0].text
	}
	if capture != "" {
		text = fmt.Sprintf("# Export this variable in the shells of the other nodes too.\n%s=$( %s); export %[1]s", capture, text)
	}
	return []block{{node, text}}
}

const manifestDir = "/etc/kubernetes/manifests"

func manifestOf(pod string) string { return manifestDir + "/" + pod + ".yaml" }

// addsManifest reports whether a step before this one puts a file beside kubeadm's manifests. A pod's manifest is then
// whichever the kubelet prefers, which the shell has no short way to tell.
func (r recipe) addsManifest(before scenario.Step) bool {
	own := []string{"etcd.yaml", "kube-apiserver.yaml", "kube-controller-manager.yaml", "kube-scheduler.yaml"}
	return slices.ContainsFunc(r.plan.Steps(), func(step scenario.Step) bool {
		var to string
		switch a := step.Action.(type) {
		case scenario.CopyFile:
			to = a.To
		case scenario.WriteFile:
			to = a.Path
		}
		return step.Number < before.Number && path.Dir(to) == manifestDir && !slices.Contains(own, path.Base(to))
	})
}

func (r recipe) firewall(a scenario.BlockTraffic, verb string) (blocks []block) {
	if a.Peer != "" {
		return nil
	}
	match := []string{"--protocol", "tcp"}
	if a.Address.IsValid() {
		match = append(match, "--destination", shell.Word(a.Address.String()))
	}
	if a.Port != 0 {
		match = append(match, "--dport", fmt.Sprint(a.Port))
	}
	if a.NewOnly {
		match = append(match, "--syn")
	}
	target := map[bool]string{true: "DROP", false: "REJECT --reject-with tcp-reset"}[a.Drop]
	family := a.Family
	if a.Address.Is6() {
		family = scenario.IPv6
	} else if a.Address.Is4() || !r.plan.Cluster.DualStack {
		family = scenario.IPv4
	}
	for _, program := range map[scenario.Family][]string{"": {"iptables", "ip6tables"}, scenario.IPv4: {"iptables"}, scenario.IPv6: {"ip6tables"}}[family] {
		rule := strings.Join(slices.Concat([]string{program, verb, "$chain"}, match, []string{"--jump", target}), " ")
		blocks = append(blocks, block{a.Node, "for chain in OUTPUT FORWARD; do " + rule + "; done"})
	}
	return blocks
}
