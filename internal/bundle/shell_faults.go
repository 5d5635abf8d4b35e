package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

// faultCommands has none for a fault that takes a program of relapse's own, as those of disks do.
func faultCommands(action scenario.Action, saved string) commands {
	file := func(node, path string, change []block) commands {
		if saved == "" {
			return commands{do: change}
		}
		keep := on(node, `[ ! -e %s ] || cp -p -- %[1]s `+saved, path)
		return commands{append(keep, change...), on(node, `if [ -e `+saved+` ]; then cp -p -- `+saved+` %s; else rm -f -- %[1]s; fi`, path)}
	}
	switch a := action.(type) {
	case scenario.CopyFile:
		return file(a.Node, a.To, on(a.Node, `cp -- %s %s`, a.From, a.To))
	case scenario.RemoveFile:
		return file(a.Node, a.Path, on(a.Node, `rm -- %s`, a.Path))
	case scenario.WriteFile:
		return file(a.Node, a.Path, on(a.Node, `mkdir -p "$(dirname %s)"; printf %%s %s >%[1]s`, a.Path, a.Content))
	case scenario.EditFile:
		return file(a.Node, a.Path, edit(a.Node, a.Path, a.Replace.String(), a.With))
	case scenario.DamageFile:
		if a.Truncate {
			return file(a.Node, a.Path, on(a.Node, `truncate --size %s -- %s`, fmt.Sprint(a.Offset), a.Path))
		}
		const invert = `perl -e 'open F, "+<", shift or die; ($at, $n) = @ARGV; seek F, $at, 0; read F, $b, $n; seek F, $at, 0; print F ~$b' %s %s %s`
		return file(a.Node, a.Path, on(a.Node, invert, a.Path, fmt.Sprint(a.Offset), fmt.Sprint(a.Length)))
	case scenario.ResolveName:
		var entries []string
		for _, address := range a.To {
			entries = append(entries, address.String()+" "+a.Name)
		}
		const replace = `hosts=$(NAME=%s perl -pe 's/\s\Q$ENV{NAME}\E(?=\s)//g' /etc/hosts); printf '%%s\n' "$hosts" %s >/etc/hosts`
		return file(a.Node, "/etc/hosts", on(a.Node, replace, a.Name, strings.Join(entries, "\n")))
	case scenario.SetPodFlag:
		manifest := manifestOf(a.Pod)
		const set = `FLAG=%s VALUE=%s perl -0pi -e 's/^ *- --\Q$ENV{FLAG}\E=.*\n//m; s/^( *)- (?!-)(\S*(?:etcd|kube-\S+))\n/$&$1- --$ENV{FLAG}=$ENV{VALUE}\n/m' %s`
		return file(a.Node, manifest, on(a.Node, set, a.Flag, a.Value, manifest))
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
		dropIn := fmt.Sprintf("/etc/systemd/system/%s.service.d/zz-%s.conf", a.Service, a.Flag)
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
		signal := func(name string) []block { return on(a.Node, `kill -s %s "$(pid_of %s)"`, name, a.Pod) }
		away, back := "/etc/kubernetes/"+a.Pod+".yaml", on(a.Node, `: the kubelet starts it again`)
		return map[scenario.Verb]commands{
			scenario.Stop:    {on(a.Node, `mv %s %s`, manifestOf(a.Pod), away), on(a.Node, `mv %s %s`, away, manifestOf(a.Pod))},
			scenario.Restart: {on(a.Node, `crictl stop --timeout 30 "$(crictl ps -q --name %s)"`, "^"+a.Pod+"$"), back},
			scenario.Kill:    {signal("KILL"), back}, scenario.Pause: {signal("STOP"), signal("CONT")},
		}[a.Verb]
	case scenario.BlockTraffic:
		return commands{firewall(a, "--insert"), firewall(a, "--delete")}
	case scenario.RemoveEtcdMember:
		return commands{do: on(firstNode, `etcdctl member remove "$(member `+nameOf(a.Node)+`)"`)}
	case scenario.MoveEtcdLeader:
		const all = `"$(etcdctl member list | awk -F ', ' '{ print $5 }' | paste -sd,)"`
		return commands{do: on(firstNode, `etcdctl --endpoints `+all+` --command-timeout 10m move-leader "$(member `+nameOf(a.To)+`)"`)}
	case scenario.Command:
		return commands{bash(a.Node, a.Run, a.Capture), bash(a.Node, a.Undo, "")}
	case scenario.Apply:
		var found commands
		for _, object := range a.Objects {
			found.do = append(found.do, on(firstNode, `kubectl apply -f - <<<%s`, object.JSON)...)
		}
		return found
	case scenario.Delete:
		return commands{do: on(firstNode, `kubectl -n %s delete %s`, a.Namespace, a.Object)}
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
func bash(node, script, capture string) []block {
	if script = strings.TrimSpace(script); script == "" {
		return nil
	}
	text := "(\nset -euo pipefail\n" + script + "\n)"
	if capture != "" {
		text = "# Set this variable in the shells of the other nodes too.\n" + capture + "=$" + text
	}
	return []block{{node, text}}
}

func manifestOf(pod string) string { return "/etc/kubernetes/manifests/" + pod + ".yaml" }

// edit writes in place, as a file such as /etc/hosts cannot be replaced.
func edit(node, path, pattern, with string) []block {
	const script = `perl -0777e 'open F, "+<", shift or die; $_ = <F>; s/$ENV{PATTERN}/$ENV{WITH}/g; seek F, 0, 0; truncate F, 0; print F'`
	return on(node, `PATTERN=%s WITH=%s `+script+` %s`, pattern, with, path)
}

func firewall(a scenario.BlockTraffic, verb string) (blocks []block) {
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
	for _, program := range map[scenario.Family][]string{"": {"iptables", "ip6tables"}, scenario.IPv4: {"iptables"}, scenario.IPv6: {"ip6tables"}}[a.Family] {
		rule := strings.Join(slices.Concat([]string{program, verb, "$chain"}, match, []string{"--jump", target}), " ")
		blocks = append(blocks, block{a.Node, "for chain in OUTPUT FORWARD; do " + rule + "; done"})
	}
	return blocks
}
