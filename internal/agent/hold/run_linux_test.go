package hold

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// holdScript runs a shell under the real filter, and gives an order at the moment with one name.
func holdScript(t *testing.T, script, at string, order Order) (dir string, moments []string, output string, code int) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	ours, theirs := net.Pipe()
	authority, followed := newAuthority(t), make(chan error)
	go func() {
		followed <- Follow(ours, Authorities{authority, authority}, func(m *Moment) {
			name := strings.ReplaceAll(m.Name, dir+"/", "")
			if moments = append(moments, name); name == at {
				if _, err := m.Give(order); err != nil {
					t.Errorf("%s at %s: %v", order, name, err)
				}
			}
		})
	}()
	var printed strings.Builder
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = dir, os.Stdin, &printed, &printed, append(os.Environ(), "LC_ALL=C")
	code, err = run(t.Context(), theirs, cmd)
	_ = theirs.Close()
	if trouble := <-followed; err != nil || trouble != nil {
		t.Fatal(err, trouble)
	}
	return dir, moments, printed.String(), code
}

func TestEachChangeToAFileIsAMoment(t *testing.T) {
	_, moments, output, code := holdScript(t, `echo a >a; cat a >/dev/null; mkdir d; cp a d/b; mv a c; rm -r d; rm -f missing; exit 7`, "", Proceed)
	if want := []string{"write a", "write d/b", "move a to c", "remove d/b"}; !slices.Equal(moments, want) || code != 7 {
		t.Errorf("got %q and %d, want %q and 7: %s", moments, code, want, output)
	}
}

func TestAKillComesBeforeTheChange(t *testing.T) {
	dir, _, _, code := holdScript(t, `echo a >a; mv a b; echo c >c`, "move a to b", Kill)
	if left, _ := filepath.Glob(dir + "/*"); code != 137 || !slices.Equal(left, []string{dir + "/a"}) {
		t.Errorf("it exited with %d, and left %q", code, left)
	}
}

func TestAWriteThatFailsHasEmptiedItsFile(t *testing.T) {
	dir, _, output, _ := holdScript(t, `echo old >a; mv a b; echo new >b; echo fine >c`, "write b", FailWrite)
	b, _ := os.ReadFile(dir + "/b")
	c, _ := os.ReadFile(dir + "/c")
	if len(b) != 0 || string(c) != "fine\n" || !strings.Contains(output, "No space left on device") {
		t.Errorf("b has %q, c has %q, and it printed %q", b, c, output)
	}
}

func TestAMoveThatFailsLeavesItsFile(t *testing.T) {
	dir, _, output, code := holdScript(t, `echo a >a; mv a b`, "move a to b", FailWrite)
	if _, err := os.Stat(dir + "/a"); err != nil || code == 0 || !strings.Contains(output, "No space left on device") {
		t.Errorf("%v, exit code %d, and it printed %q", err, code, output)
	}
}
