package e2e

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/runner"
	"github.com/relapse/relapse/internal/verdict"
)

// snapshotNote is a snapshot.json.
type snapshotNote struct {
	Cluster, Subnet string
	Taken           time.Time
	Digests         map[string]string
}

func describeSnapshots(ctx context.Context, arms *runner.Runner) {
	// restore returns when the arm's snapshot was taken.
	restore := func() (ranArm, time.Time) {
		GinkgoHelper()
		arm := read(arms.RunControl(ctx, controlPlan("marks", fixture("marks"))))
		Expect(arm.Verdict).To(Equal(verdict.Held), "%s", arm.Arm)
		var record evidence.Record
		Expect(json.Unmarshal([]byte(arm.file(evidence.RecordFile)), &record)).To(Succeed())
		return arm, record.Snapshot
	}
	// find returns the note of the snapshot that was taken then, and its directory.
	find := func(taken time.Time) (note snapshotNote, dir string) {
		GinkgoHelper()
		dirs := (&cache.Cache{Dir: arms.CacheDir}).Find("")
		i := slices.IndexFunc(dirs, func(dir string) bool {
			data, err := os.ReadFile(filepath.Join(dir, "snapshot.json"))
			note = snapshotNote{}
			return err == nil && json.Unmarshal(data, &note) == nil && note.Taken.Equal(taken)
		})
		Expect(i).NotTo(Equal(-1))
		return note, dirs[i]
	}

	Describe("snapshots", Ordered, Label("snapshots"), func() {
		var taken time.Time
		It("restores one snapshot twenty times, each time with the invariants and with no mark of another arm", func(SpecContext) {
			_, taken = restore()
			Expect(taken).NotTo(BeZero())
			for range 19 {
				_, again := restore()
				Expect(again).To(Equal(taken))
			}
		})
		It("makes a snapshot anew that is damaged, even if its digest fits", func(SpecContext) {
			note, dir := find(taken)
			archive := filepath.Join(dir, "cp-0.tar")
			Expect(os.Truncate(archive, 20000)).To(Succeed())
			var err error
			note.Digests["cp-0"], err = release.Digest(archive)
			Expect(err).NotTo(HaveOccurred())
			data, err := json.Marshal(note)
			Expect(err).NotTo(HaveOccurred())
			Expect(os.WriteFile(filepath.Join(dir, "snapshot.json"), data, 0o600)).To(Succeed())

			arm, again := restore()
			Expect(again).To(BeTemporally(">", taken))
			Expect(arm.file(evidence.TimelineFile)).To(ContainSubstring("no cluster came up from it"))
			Expect(dir).NotTo(BeADirectory())
		})
		It("uses none for a fresh cluster", func(SpecContext) {
			arms.Fresh = true
			defer func() { arms.Fresh = false }()
			arm, from := restore()
			Expect(from).To(BeZero())
			Expect(arm.Restored).To(BeFalse())
		})
	})
	Describe("reboot", Label("reboot"), func() {
		It("gets three control planes back that were all off, and start in another order", func(SpecContext) {
			arm := read(arms.RunControl(ctx, controlPlan("reboot", fixture("reboot"))))
			Expect(arm.Verdict).To(Equal(verdict.Held), "%s", arm.Arm)
		})
	})
}
