package engine

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/relapse/relapse/internal/cache"
)

func fakeDocker(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "docker"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func TestTheUsersEngineComesFirst(t *testing.T) {
	fakeDocker(t, `case $1 in info) echo {} ;; *) echo 27.0.1 ;; esac`)
	e, err := Open(t.Context(), &cache.Cache{Dir: t.TempDir()}, false)
	if err != nil || e.Private || e.Version != "27.0.1" {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestARootlessEngineIsRefused(t *testing.T) {
	fakeDocker(t, `case $1 in info) echo '{"SecurityOptions": ["name=rootless"]}' ;; *) echo 27.0.1 ;; esac`)
	if _, err := Open(t.Context(), &cache.Cache{Dir: t.TempDir()}, false); err == nil || !strings.Contains(err.Error(), "rootless") {
		t.Errorf("got %v", err)
	}
}

func TestADeadDockerHostIsNotReplaced(t *testing.T) {
	fakeDocker(t, "echo cannot connect >&2; exit 1")
	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/docker.sock")
	if _, err := Open(t.Context(), &cache.Cache{Dir: t.TempDir()}, false); err == nil || !strings.Contains(err.Error(), "unset DOCKER_HOST") {
		t.Errorf("got %v", err)
	}
}

func TestARecycledProcessIDIsNotTheEngine(t *testing.T) {
	p := private{t.TempDir()}
	if err := os.WriteFile(p.pidPath(), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		t.Fatal(err)
	}
	if pid := p.pid(); pid != 0 {
		t.Errorf("got %d", pid)
	}
}

func TestOnlyTheEnginesCgroupsAreRemoved(t *testing.T) {
	root := t.TempDir()
	stays := map[string]bool{"cpu/relapse-1/node/pod": false, "memory/job/relapse-1/node": false, "cpu/relapse-12/node": true, "memory/job/other": true}
	for dir := range stays {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := removeCgroups(root, "relapse-1"); err != nil {
		t.Fatal(err)
	}
	stays["cpu/relapse-1"] = false
	for dir, want := range stays {
		if _, err := os.Stat(filepath.Join(root, dir)); (err == nil) != want {
			t.Errorf("%s: got %v, want it to stay: %t", dir, err, want)
		}
	}
}

func TestASubnetThatTheHostRoutesIsNotClaimed(t *testing.T) {
	number := binary.NativeEndian.Uint32
	for route, want := range map[string]bool{"0.0.0.0/0": false, "128.0.0.0/1": false, "172.18.5.0/24": true, "172.16.0.0/12": true, "172.19.0.0/16": false} {
		prefix, subnet := netip.MustParsePrefix(route), netip.MustParsePrefix("172.18.0.0/16")
		line := procfs.NetRouteLine{Destination: number(prefix.Addr().AsSlice()), Mask: number(net.CIDRMask(prefix.Bits(), 32))}
		if got := linksTo(line, subnet); got != want {
			t.Errorf("%s: got %t", route, got)
		}
		if line.Gateway = 1; linksTo(line, subnet) {
			t.Errorf("%s counts though it has a gateway", route)
		}
	}
}

func TestOnlyTheObjectsOfDeadRunsAreOrphans(t *testing.T) {
	store, log := &cache.Cache{Dir: t.TempDir()}, filepath.Join(t.TempDir(), "removed")
	dead, keeper := cache.Key("dead"), cache.Key("keeper")
	// Each object's id is the run that a listing asks for.
	fakeDocker(t, `case "$*" in
info*) echo {} ;;
*--format=*Label*) printf '%s\n' $RUNS "" ;;
*--quiet*) for arg; do case $arg in *relapse.run=*) echo "${arg##*=}" ;; esac; done ;;
*"rm "*) echo "$*" >>`+log+` ;;
esac`)
	other, err := Open(t.Context(), store, false)
	if err != nil {
		t.Fatal(err)
	}
	e, err := Open(t.Context(), store, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range []string{dead, keeper} {
		if err := os.WriteFile(filepath.Join(store.Dir, "locks", "run-"+run), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	e.Env = append(e.Env, "RUNS="+strings.Join([]string{dead, keeper, cache.Key("elsewhere"), other.Run, e.Run, "../escape"}, " "))
	count, err := e.RemoveOrphans(t.Context(), store, []string{keeper})
	removed, _ := os.ReadFile(log)
	if want := "rm --force --volumes " + dead + "\nnetwork rm " + dead + "\n"; count != 2 || err != nil || string(removed) != want {
		t.Errorf("got %d, %v and %q", count, err, removed)
	}
	if err := errors.Join(other.Close(t.Context()), e.Close(t.Context())); err != nil {
		t.Error(err)
	}
}

func TestContainersLeaveTheirNetworkOneAtATime(t *testing.T) {
	log := filepath.Join(t.TempDir(), "removed")
	fakeDocker(t, `case $1 in info) echo {} ;; ps) printf 'a\nb\n' ;; rm) echo "$*" >>`+log+` ;; esac`)
	e, err := Open(t.Context(), &cache.Cache{Dir: t.TempDir()}, false)
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(e.RemoveMachines(t.Context(), "cluster"), e.Close(t.Context()))
	if removed, _ := os.ReadFile(log); err != nil || string(removed) != "rm --force --volumes a\nrm --force --volumes b\n" {
		t.Errorf("got %v and %q", err, removed)
	}
}
