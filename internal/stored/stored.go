// Package stored gives tests a real result directory of each format version, so that every release has to open them.
package stored

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"os"
)

// format1 is a run of manifest-backup as it was saved, but for the cache's path in inspect.json. Never replace it.
//
//go:embed format-1.zip
var format1 []byte

// Format1 unpacks that run into a directory.
func Format1(dir string) error {
	files, err := zip.NewReader(bytes.NewReader(format1), int64(len(format1)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}
