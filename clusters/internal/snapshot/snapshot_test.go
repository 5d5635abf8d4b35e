package snapshot

import (
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/progress"
)

func TestOnlyASoundSnapshotStays(t *testing.T) {
	taken := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		file, content string
		age           time.Duration
		want          string
	}{
		{age: Life},
		{age: Life + time.Minute, want: "20h1m0s old"},
		{age: -time.Hour, want: "-1h0m0s old"},
		{file: "cp-1.tar", content: "cp-2", want: "archive of cp-1 is damaged"},
		{file: "cp-0.tar", want: "archive of cp-0 is damaged"},
		{file: noteFile, content: "{", want: "note is damaged"},
		{file: noteFile, content: "{}", want: "note is damaged"},
	} {
		snapshots := Store{Cache: &cache.Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)}, Shape: "a", Nodes: []string{"cp-0", "cp-1"}}
		s, err := snapshots.Take(t.Context(), Snapshot{Cluster: "c", Subnet: netip.MustParsePrefix("172.18.0.0/16"), Taken: taken}, func(node string, archive io.Writer) error {
			_, err := io.WriteString(archive, node)
			return err
		})
		if err == nil && test.file != "" {
			err = os.WriteFile(filepath.Join(s.dir, test.file), []byte(test.content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(s.dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("others can read the keys: %v, %v", info, err)
		}
		if others, _ := (Store{Cache: snapshots.Cache, Shape: "b"}).Usable(taken, nil); others != nil {
			t.Errorf("another shape has %v", others)
		}
		told := ""
		usable, err := snapshots.Usable(taken.Add(test.age), func(line string) { told += line })
		_, gone := os.Stat(s.dir)
		if fit := test.want == ""; err != nil || !strings.Contains(told, test.want) || (len(usable) == 1) != fit || (gone == nil) != fit {
			t.Errorf("%+v: got %v, %v and %q", test, usable, err, told)
		}
	}
}
