package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"path"
)

// Every release has had these two lines in its text. The first alone is also that of any report on Kubernetes' form.
const (
	firstLine = "### What happened?"
	ownLine   = "Or let [relapse](https://github.com/relapse/relapse) do all of it, in the archive's directory:"
)

func isOwnText(old io.Reader) bool {
	text, err := io.ReadAll(io.LimitReader(old, 32<<20))
	return err == nil && bytes.HasPrefix(text, []byte(firstLine+"\n")) && bytes.Contains(text, []byte("\n"+ownLine+"\n"))
}

// isOwnArchive goes by the first file, which is the text since pack takes them in the order of their names.
func isOwnArchive(old io.Reader) bool {
	unzipped, err := gzip.NewReader(old)
	if err != nil {
		return false
	}
	archive := tar.NewReader(unzipped)
	header, err := archive.Next()
	if err == nil && header.Typeflag == tar.TypeDir {
		header, err = archive.Next()
	}
	return err == nil && path.Base(header.Name) == textFile && isOwnText(archive)
}
