package engine

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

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
	fakeDocker(t, "echo 27.0.1")
	e, err := Open(t.Context(), &cache.Cache{Dir: t.TempDir()}, false)
	if err != nil || e.Private || e.Version != "27.0.1" {
		t.Errorf("got %+v, %v", e, err)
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
