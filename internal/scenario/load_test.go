package scenario

import (
	"os"
	"testing"
	"testing/fstest"
)

func files(nameText ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for i := 0; i < len(nameText); i += 2 {
		fsys[nameText[i]] = &fstest.MapFile{Data: []byte(nameText[i+1])}
	}
	return fsys
}

// enter changes to a new directory that holds fsys.
func enter(t *testing.T, fsys fstest.MapFS) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", fsys); err != nil {
		t.Fatal(err)
	}
}

func builtIns(t *testing.T) []*Scenario {
	t.Helper()
	catalogue, err := Catalogue(files(
		"manifest-backup/scenario.yaml", sample(t, "minimal"), "manifest-backup/README.md", "One story.",
		"backup/scenario.yaml", sample(t, "cases"), "backup/README.md", "Another.",
		"embed.go", "",
	))
	if err != nil {
		t.Fatal(err)
	}
	return catalogue
}

func TestCatalogue(t *testing.T) {
	catalogue := builtIns(t)
	equal(t, names(catalogue), []string{"backup", "manifest-backup"})
	equal(t, catalogue[1].Readme, "One story.")

	_, err := Catalogue(files("other/scenario.yaml", sample(t, "cases")))
	refused(t, err, `other/scenario.yaml: name "backup" must equal its directory, "other"`)
	_, err = Catalogue(files("backup/scenario.yaml", sample(t, "cases")))
	refused(t, err, "open backup/README.md: file does not exist")
}

func TestLoadRefusals(t *testing.T) {
	enter(t, files("huge.yaml", "", "bare/README.md", ""))
	if err := os.Truncate("huge.yaml", 1<<30); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"huge.yaml": "huge.yaml:1: the file is larger than the limit of 1 MB",
		"gone.yaml": "gone.yaml: no such file or directory",
		"bare":      "bare/scenario.yaml: no such file or directory",
	} {
		_, err := Load(path)
		refused(t, err, want)
	}
}
