package nodes

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestANodeIsEnteredOnlyAfterTheConsoleOfThisBoot(t *testing.T) {
	g := NewWithT(t)
	var calls []string
	docker := func(ctx context.Context, args ...string) *exec.Cmd {
		calls = append(calls, strings.Join(args, " "))
		return exec.CommandContext(ctx, "echo", map[string]string{"logs": "Reached target Multi-User System.", "exec": "running"}[args[0]])
	}
	g.Expect(AwaitBoot(t.Context(), "node", time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC), docker)).To(Succeed())
	g.Expect(calls).To(HaveExactElements("logs --follow node --since=2026-01-02T03:04:05.006Z", HavePrefix("exec node")))
}

func TestABootingMachineGetsNoAgent(t *testing.T) {
	m := NewMachine(nil, nil, 1, "cp-0", "node")
	m.booting.Store(true)
	_, err := m.Agent().Dial(t.Context(), "tcp", "127.0.0.1:1")
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("cp-0 is booting")))
}
