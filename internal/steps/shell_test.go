package steps

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTheShellEditsAFileAsTheFaultDoes(t *testing.T) {
	file, q := filepath.Join(t.TempDir(), "f"), &quoter{words: map[string]string{}}
	const manifest = "spec:\n  containers:\n  - command:\n    - etcd\n%s    image: etcd\n"
	for name, test := range map[string]struct{ script, before, want string }{
		"a name": {
			q.resolve(ResolveName{Name: "localhost", To: []netip.Addr{netip.IPv6Loopback()}}, file)[0].Text,
			"# hosts\n127.0.0.1\tLocalHost\n::1 localhost\tip6 # localhost\n10.0.0.1 a localhost", "::1 ip6\n10.0.0.1 a\n::1 localhost\n",
		},
		"a flag": {
			q.setFlag(SetPodFlag{Flag: "a", Value: "x: $(Y) #z"}, file)[0].Text,
			fmt.Sprintf(manifest, "    - --a=1\n    - --ab=2\n    - '--a=3:\n      4'\n"), fmt.Sprintf(manifest, "    - --ab=2\n    - \"--a=x: $$(Y) #z\"\n"),
		},
	} {
		if err := os.WriteFile(file, []byte(test.before), 0o600); err != nil {
			t.Fatal(err)
		}
		out, err := exec.CommandContext(t.Context(), "bash", "-euc", test.script).CombinedOutput()
		if got, _ := os.ReadFile(file); err != nil || string(got) != test.want {
			t.Errorf("%s gives %q, %v, %s, want %q, from:\n%s", name, got, err, out, test.want, test.script)
		}
	}
}
