package e2e

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/relapse/relapse/clusters/providers"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/runner"
)

// killPoint is a moment within span of a line of progress.
type killPoint struct {
	scenario, line string
	span           time.Duration
}

const (
	quick = "e2e/testdata/quick.yaml"
	// othersImage is named as another user's cache would name it.
	othersImage = "relapse/node:v1.33.4-000000000000-0000000000000000"
)

var killPoints = []killPoint{
	{quick, `set-up: pod-root \.\.\.`, 8 * time.Second},
	{quick, `set-up: loaded-\S+ \.\.\.`, 3 * time.Second},
	{quick, `set-up: stock-\S+ \.\.\.`, 8 * time.Second},
	{quick, `no snapshot of this cluster`, 15 * time.Second},
	{quick, `the machines have booted`, 5 * time.Second},
	{quick, `fault: step 1, .* \.\.\.`, 200 * time.Millisecond},
	{quick, `fault: collect the evidence \.\.\.`, time.Second},
	{"manifest-backup", `fault: step 1, .*: done`, 5 * time.Second},
	{"manifest-backup", `step 3, upgrade .* \.\.\.`, 15 * time.Second},
	{quick, `collect the evidence \.\.\.`, time.Second},
}

// describeHost runs the command itself on an engine that has a bystander. Without a Docker of the user's, the private
// engine stands in for one.
func describeHost(ctx context.Context, arms *runner.Runner) {
	Describe("host", Ordered, Label("host"), func() {
		var program, bystander, before string
		var env, alone []string
		var sessions []*gexec.Session
		AfterEach(func() {
			for _, session := range sessions {
				session.Kill().Wait(time.Minute)
			}
		})
		start := func(args ...string) *gexec.Session {
			GinkgoHelper()
			cmd := exec.CommandContext(ctx, args[0], args[1:]...)
			cmd.Env = env
			session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
			Expect(err).NotTo(HaveOccurred())
			sessions = append(sessions, session)
			return session
		}
		run := func(args ...string) string {
			GinkgoHelper()
			session := start(args...).Wait(20 * time.Minute)
			Expect(session).To(gexec.Exit(0), "%s%s", session.Out.Contents(), session.Err.Contents())
			return string(session.Out.Contents())
		}
		state := func() string {
			return run("sh", "-c", `.ci/host-state; docker images --format='{{.ID}} {{.Repository}}:{{.Tag}}'; docker inspect --format='{{.State.Status}} {{.State.StartedAt}}' "$0"`, bystander)
		}
		random := rand.New(rand.NewPCG(1, 0))
		kill := func(point killPoint) {
			GinkgoHelper()
			session := start(program, "run", point.scenario)
			Eventually(session.Err, 20*time.Minute, 20*time.Millisecond).Should(gbytes.Say(point.line))
			Consistently(session, time.Duration(random.Int64N(int64(point.span)))).ShouldNot(gexec.Exit())
			session.Kill().Wait(time.Minute)
		}

		BeforeAll(func(SpecContext) {
			Expect(arms.Close(ctx)).To(Succeed())
			e, err := providers.OpenEngine(ctx, &cache.Cache{Dir: arms.CacheDir, Progress: arms.Progress})
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(func() error { return e.Close(context.WithoutCancel(ctx)) })
			// relapse clean must not reach the user's cache, so this is another, with links to what is slow to build.
			own, err := os.MkdirTemp(arms.CacheDir, "test-")
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(os.RemoveAll, own)
			program = filepath.Join(own, "relapse-agent")
			settings := []string{"RELAPSE_CACHE=" + own, "ARTIFACTS=" + string(arms.Dir.Sub("host"))}
			env = slices.Concat(e.Env, settings, []string{"PATH=" + filepath.Dir(e.Client) + ":" + os.Getenv("PATH")})
			if e.Private {
				alone = append(os.Environ(), settings...)
			}
			run("go", "build", "-o", program, "./cmd/relapse")
			run("sh", "-ec", `mkdir -p "$0/entries"; cp -al "$0/entries" "$1"; rm -rf "$1"/entries/pod-root-* "$1"/entries/snapshot-*`, arms.CacheDir, own)

			// At that path the program is the agent, which can linger.
			bystander = "bystander-" + filepath.Base(own)
			run("sh", "-ec", `tar -C "$1" --transform=s,^,kind/relapse/, -c relapse-agent | docker import - "$0"; docker run --detach --name="$0" --network=none "$0" /kind/relapse/relapse-agent linger`, bystander, own)
			run("docker", "tag", bystander, othersImage)
			DeferCleanup(func() { run("sh", "-c", `docker rm --force "$0"; docker rmi "$0" "$1"`, bystander, othersImage) })
			Expect(os.Rename(program, filepath.Join(own, "relapse"))).To(Succeed())
			program = filepath.Join(own, "relapse")
			run(program, "clean")
			DeferCleanup(func() { run(program, "clean") })
			before = state()
			Expect(before).To(ContainSubstring(othersImage))
		})

		for i, point := range killPoints {
			It(fmt.Sprintf("is as before after kill -9 at point %d, %s, and relapse clean", i+1, point.line), func(SpecContext) {
				kill(point)
				run(program, "clean")
				Eventually(func() []string { return strings.Split(state(), "\n") }, 10*time.Second).Should(ConsistOf(strings.Split(before, "\n")))
			})
		}
		It("has a fault healed and its cluster deleted after Ctrl-C, before any relapse clean", func(SpecContext) {
			session := start(program, "run", "manifest-backup", "--parallel=2")
			Eventually(session.Err, 20*time.Minute, 20*time.Millisecond).Should(gbytes.Say(`fault: step 1, .*: done`))
			Expect(session.Interrupt().Wait(5 * time.Minute)).To(gexec.Exit(3))
			Expect(session.Err).To(gbytes.Say(`heal step 1: done`))
			Expect(run("sh", "-c", "docker ps --all --quiet $0; docker network ls --quiet $0", "--filter=label=relapse.run")).To(BeEmpty())
			// Its images and shared volumes stay in the engine, as part of the cache.
			run(program, "clean")
			Expect(strings.Split(state(), "\n")).To(ConsistOf(strings.Split(before, "\n")))
		})
		It("has the next run pass straight after a killed one on the private engine", func(SpecContext) {
			if alone == nil {
				Skip("this host has a Docker, so relapse would start none")
			}
			shared := env
			defer func() { env = shared }()
			env = alone
			kill(killPoint{quick, `the machines have booted`, time.Second})
			run(program, "run", quick)
			run(program, "clean")
			env = shared
			Expect(strings.Split(state(), "\n")).To(ConsistOf(strings.Split(before, "\n")))
		})
		It("has the next run remove a killed one's cluster with its fault, while two runs leave each other alone", func(SpecContext) {
			kill(killPoint{quick, `fault: step 1, .*: done`, time.Millisecond})
			left := strings.Fields(run("docker", "ps", "--quiet", "--filter=label=relapse.run"))
			Expect(left).NotTo(BeEmpty())

			first := start(program, "run", quick, "--parallel=1")
			Eventually(first.Err, 5*time.Minute).Should(gbytes.Say("the machines have booted"))
			Expect(first.Err.Contents()).To(ContainSubstring("that a killed run had left"))
			Expect(strings.Fields(run("docker", "ps", "--all", "--quiet"))).NotTo(ContainElement(BeElementOf(left)))
			second := start(program, "run", quick, "--parallel=1")
			Expect(start(program, "clean").Wait(time.Minute)).To(gexec.Exit(3))
			for _, session := range []*gexec.Session{first, second} {
				Expect(session.Wait(10*time.Minute)).To(gexec.Exit(0), "%s", session.Out.Contents())
			}
			Expect(bytes.Contains(second.Err.Contents(), []byte("killed run"))).To(BeFalse())
			run(program, "clean")
			Expect(strings.Split(state(), "\n")).To(ConsistOf(strings.Split(before, "\n")))
		})
	})
}
