package diagnose

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	_ "github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/stored"
	_ "github.com/relapse/relapse/internal/verdict"
)

func newDoctor(t *testing.T) *Doctor {
	t.Helper()
	incidents, err := Catalogue()
	if err != nil {
		t.Fatal(err)
	}
	return New(incidents)
}

func ofText(t *testing.T, text string) Report {
	t.Helper()
	d := newDoctor(t)
	if err := d.Read(t.Context(), "log", strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	return d.Report()
}

func brief(r Report) []Resemblance {
	return scenario.Each(r.Matches, func(m Match) Resemblance { return m.Resemblance })
}

const noSpace = "Error from server: etcdserver: mvcc: database space exceeded"

var isNoSpace = []Resemblance{{"etcd-nospace", Likely}}

func TestEachBuiltInScenarioHasADiagnosis(t *testing.T) {
	incidents, err := Catalogue()
	for _, incident := range incidents {
		if incident.Diagnosis == nil {
			t.Errorf("%s has none", incident.Name)
		}
	}
	if err != nil || len(incidents) == 0 {
		t.Fatal(err)
	}
}

func TestARunIsDiagnosedByItsLogsAlone(t *testing.T) {
	dir := t.TempDir()
	if err := stored.Format1(dir); err != nil {
		t.Fatal(err)
	}
	if got, err := Resembles(t.Context(), filepath.Join(dir, "fault")); err != nil || !slices.Equal(got, []Resemblance{{"manifest-backup", Likely}}) {
		t.Errorf("the fault arm: %v, %v", got, err)
	}
	// The scenario and the result are still there, and quote the signature.
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, "fault")), os.RemoveAll(filepath.Join(dir, "recovery"))); err != nil {
		t.Fatal(err)
	}
	if got, err := Resembles(t.Context(), dir); err != nil || got == nil || len(got) > 0 {
		t.Errorf("the control: %v, %v", got, err)
	}
}

func TestASymptomWithSeveralCausesIsPossibleAndNamesThem(t *testing.T) {
	got := ofText(t, "static Pod hash for component etcd on Node a did not change after 5m0s")
	if !slices.Equal(brief(got), []Resemblance{{"manifest-backup", Possible}}) || len(got.Matches[0].OtherCauses) == 0 {
		t.Error(got)
	}
}

func TestLinesThatASoundUpgradeLogsMakeNothingLikely(t *testing.T) {
	got := ofText(t, `[upgrade/staticpods] Renewing apiserver certificate
E0101 04:08:41.523045       1 dynamic_serving_content.go:221] "Unhandled Error" err="key failed with : tls: private key does not match public key"
E0101 04:08:42.000000       1 run.go:72] "command failed" err="context canceled"
I0101 04:08:43.000000       1 event.go:1] etcd-a: Pod sandbox changed, it will be killed and re-created. "CgroupDriver":"systemd"
time="2027-01-01T04:08:44Z" level=info msg="Options:map[SystemdCgroup:true] StatsCollectPeriod:10 SystemdCgroup:false"
{"level":"info","msg":"serving client traffic securely","address":"127.0.0.1:2379"}
W0101 04:08:45.000000       1 logging.go:55] dial tcp 127.0.0.1:2379: connect: connection refused`)
	if len(got.Matches) != 2 || got.Matches[0].weight+got.Matches[1].weight > 0 {
		t.Error(got)
	}
}

func TestLinesThatASoundRolloutLogsMakeNothingLikely(t *testing.T) {
	got := brief(ofText(t, `W0101 04:08:41.000000 1 reflector.go:561] failed to list *v1.Service: "spec.clusterIP" is not a known field selector
E0101 04:08:42.000000 1 pod_workers.go:1301] CreateContainerConfigError: "services have not yet been read at least once"`))
	if !slices.Equal(got, []Resemblance{{"kubelet-ahead-of-apiserver", Possible}}) {
		t.Error(got)
	}
}

func TestASymptomIsFoundAtEveryPlaceInAWindow(t *testing.T) {
	const noise, failure = "I0102 15:04:05.000000 1 a.go:1] All is well\n", "E0102 15:04:05.000000 1 a.go:2] It broke\n"
	for _, edge := range []int{windowSize - overlap, windowSize, 2*windowSize - overlap} {
		for at := edge - 150; at < edge+60; at += 3 {
			before := strings.Repeat(noise, at/len(noise)) + strings.Repeat(" ", at%len(noise))
			got := ofText(t, before+noSpace+"\n"+strings.Repeat(noise, 200))
			if want := fmt.Sprint("log:", at/len(noise)+1); !slices.Equal(brief(got), isNoSpace) || got.Matches[0].Sources[0] != want || got.Matches[0].Lines[0] != noSpace {
				t.Fatalf("at byte %d, want %s: %s", at, want, got)
			}
			if got := ofText(t, before+"\n"+strings.Repeat(failure, 4000)); len(got.Errors) != 1 || got.Errors[0].Times != 4000 {
				t.Fatalf("from byte %d: %s", at, got)
			}
		}
	}
	if got := ofText(t, "a\n"+strings.Repeat("x ", 3*windowSize)+noSpace); !slices.Equal(brief(got), isNoSpace) || got.Matches[0].Sources[0] != "log:2" || len(got.Matches[0].Lines[0]) > 400 {
		t.Errorf("in a long line: %.600s", got)
	}
}

func TestWithNoMatchTheErrorsStandOut(t *testing.T) {
	got := ofText(t, `I0102 15:04:05.000000 1 a.go:1] No error here
Jan 02 15:04:05 a kubelet[1]: E0102 15:04:05.000000 1 a.go:2] Pod a1 is stuck
Jan 02 15:04:06 a kubelet[1]: E0102 15:04:06.000000 1 a.go:2] Pod b2 is stuck
time="2026-01-02T15:04:05Z" level=error msg="no such image"
	[ERROR Swap]: swap is on
[upgrade/apply] FATAL: the version is too new
Jan 02 15:04:07 a cloud-init[9]: error execution phase preflight: no room
`)
	said := scenario.Each(got.Errors, func(e Error) string { return fmt.Sprint(e.Source, " ", e.Times) })
	if len(got.Matches) > 0 || !slices.Equal(said, []string{"log:5 1", "log:6 1", "log:7 1", "log:2 2", "log:4 1"}) || !strings.Contains(got.String(), "No known incident") {
		t.Error(got)
	}
}

func TestAnExcerptIsOneWholeLine(t *testing.T) {
	for text, want := range map[string]string{
		"kubelet[1495]: " + noSpace + "\nkubelet[1495]: and more\n```\n": "kubelet[1495]: " + noSpace,
		`output: "` + noSpace + `\n": exit status 1`:                     `output: "` + noSpace + ` ": exit status 1`,
	} {
		if got := ofText(t, text); len(got.Matches) != 1 || got.Matches[0].Lines[0] != want {
			t.Errorf("from %q: %s", text, got)
		}
	}
}

func TestFaintSignsGiveWayToAnyOther(t *testing.T) {
	if got := ofText(t, "Pod sandbox changed, it will be killed and re-created.\n"+noSpace); !slices.Equal(brief(got), isNoSpace) {
		t.Error(got)
	}
}

func TestAFaintMatchSaysSoAndGivesNoRemedy(t *testing.T) {
	for text, faint := range map[string]bool{"E0101 04:08:45.000000 1 a.go:1] leaderelection lost": true, noSpace: false} {
		report := ofText(t, text)
		shown, best := report.String(), report.Matches[0]
		if best.Faint != faint || strings.Contains(shown, "Nothing in these logs points") != faint || strings.Contains(shown, best.Remedy) == faint {
			t.Errorf("want faint to be %t, and got:\n%s", faint, shown)
		}
	}
}

func TestEachBuiltInIncidentSaysWhichResultConfirmsIt(t *testing.T) {
	incidents, err := Catalogue()
	if err != nil {
		t.Fatal(err)
	}
	for _, incident := range incidents {
		if incident.Diagnosis.ConfirmedIf == "" {
			t.Errorf("%s has no confirmedIf", incident.Name)
		}
	}
	if got := ofText(t, noSpace).String(); !strings.Contains(got, "Look for:  It lists the alarm NOSPACE.") {
		t.Errorf("got:\n%s", got)
	}
}

func TestOnlyTheBestOfManyFaintIncidentsAreNamed(t *testing.T) {
	got := brief(ofText(t, `E0101 04:08:41.000000 1 a.go:1] NetworkPluginNotReady: cni plugin not initialized
E0101 04:08:42.000000 1 a.go:1] prober detected unhealthy status
E0101 04:08:43.000000 1 a.go:1] Missing etcd member
E0101 04:08:44.000000 1 a.go:1] Failed to update lock
E0101 04:08:45.000000 1 a.go:1] leaderelection lost`))
	if len(got) != mostFaint || got[0] != (Resemblance{"webhook-starves-leases", Possible}) {
		t.Error(got)
	}
}

func TestNoPartOfASecretIsShown(t *testing.T) {
	t.Cleanup(redact.Forget)
	const token = "abcdef.0123456789abcdef"
	for pad := range 200 {
		for _, cause := range []string{noSpace, "error: it broke"} {
			line := cause + strings.Repeat(" x", pad) + " with --token " + token + " \x1b]0;title\a"
			for _, text := range []string{line, strings.Join(pieces(line, 80), "\n"), inJSON(line)} {
				if got := ofText(t, text).String(); strings.Contains(got, token[7:11]) || strings.Contains(got, token[15:]) || strings.ContainsAny(got, "\x1b\a") {
					t.Fatalf("from %q: %q", text, got)
				}
			}
		}
	}
}

func TestTidyingALineUncoversNoSecret(t *testing.T) {
	t.Cleanup(redact.Forget)
	const half = "0123456789abcdef"
	for _, text := range []string{
		`fatal: [a]: {"stdout": "[upload-certs] Using certificate key:\n` + strings.Repeat(half, 4) + `\nmore"}`,
		`error: could not join\tabcdef.` + half + `\tfailed`,
		"error: could not join the cluster with abcdef." + half + "\nretrying with password=abcd1234",
		"error: could not use the encryption config of the node, it has\n  secret: " + half + "\n  name: key1 password=x",
	} {
		if got := ofText(t, text); len(got.Errors) == 0 || strings.Contains(got.String(), half[:8]) {
			t.Errorf("from %q: %s", text, got)
		}
	}
}

func TestLookAlikesAreNotLikely(t *testing.T) {
	for _, text := range []string{
		"Etcd data rollback successful\nls: cannot access '/var/lib/etcd/kubeadm-backup-etcd-*': No such file or directory",
		"kubeadm-backup-etcd-2026-01-01-10-00-00\nfailed to pull the image: no space left on device",
		"static Pod hash for component kube-apiserver on Node a did not change\n/etc/kubernetes/manifests/etcd.yaml.bak",
		"can only promote a learner member which is in sync with leader\nfailed to get cluster response from https://a:2380/members\nThe learner was promoted",
		"part of the existing bootstrap client certificate is expired\nUsing bootstrap kubeconfig to generate TLS client cert",
	} {
		if got := ofText(t, text); len(got.Matches) > 0 && got.Matches[0].Confidence == Likely {
			t.Errorf("from %q: %s", text, got)
		}
	}
}

func zipped(t *testing.T, content string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	if _, err := writer.Write([]byte(content)); errors.Join(err, writer.Close()) != nil {
		t.Fatal(err)
	}
	return out.String()
}

func tarred(t *testing.T, namesAndContents ...string) string {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for file := range slices.Chunk(namesAndContents, 2) {
		headerErr := writer.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))})
		if _, err := writer.Write([]byte(file[1])); errors.Join(headerErr, err, writer.Flush()) != nil {
			t.Fatal(headerErr, err)
		}
	}
	return out.String()
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(noSpace + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	deep, long := noSpace, zipped(t, noSpace+"\n"+strings.Repeat("and more\n", 1e5))
	for range deepest + 1 {
		deep = zipped(t, deep)
	}
	for name, test := range map[string]struct{ content, source, unread string }{
		"a BOM":            {"\ufeff" + noSpace, "log:1", ""},
		"UTF-16":           {wide, "log:1", ""},
		"zeros after":      {noSpace + strings.Repeat("\n", 600) + "\x00\x00a", "log:1", ""},
		"nested":           {zipped(t, tarred(t, "./a/0.log.gz", zipped(t, "\n"+noSpace))), "log/a/0.log.gz:2", ""},
		"broken off":       {long[:len(long)/2], "log:1", "log: only its beginning could be read: unexpected EOF"},
		"a program":        {tarred(t, "kubeadm", "\x7fELF\x00\x01"+noSpace), "", "log/kubeadm: it is not text"},
		"a run's own file": {tarred(t, "run/result.json", noSpace), "", ""},
		"a binary journal": {"LPKSHHRH" + noSpace, "", "log: it is a binary journal; give the output of journalctl --file"},
		"too deep":         {deep, "", "log: it lies in more than 6 archives"},
	} {
		got, source := ofText(t, test.content), ""
		if len(got.Matches) > 0 {
			source = got.Matches[0].Sources[0]
		}
		if source != test.source || strings.Join(got.Unread, "") != test.unread {
			t.Errorf("%s: %s", name, got)
		}
	}
}
