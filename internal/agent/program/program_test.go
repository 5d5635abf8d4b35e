package program

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheInstalledFileIsTheAgent(t *testing.T) {
	dir := t.TempDir()
	installed, link, absent := filepath.Join(dir, "relapse-agent"), filepath.Join(dir, "link"), filepath.Join(dir, "absent")
	if err := os.WriteFile(installed, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("relapse-agent", link); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		args []string
		path string
		want bool
	}{
		"a copy":                    {[]string{installed, "linger"}, installed, true},
		"a link to a shared volume": {[]string{link}, link, true},
		"the name alone":            {[]string{"relapse-agent"}, installed, false},
		"the name elsewhere":        {[]string{"/usr/bin/relapse-agent"}, installed, false},
		"the path with no file":     {[]string{absent}, absent, false},
		"no arguments":              {nil, installed, false},
	} {
		if got := isAgent(test.args, test.path); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
