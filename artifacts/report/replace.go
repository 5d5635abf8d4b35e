package report

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/relapse/relapse/artifacts"
)

// CanWrite asks beforehand whether a page would be refused, as a file of the user's has its path.
func CanWrite(path string) error { return artifacts.CanReplace(path, isPage(path)) }

// The pages of every release have pageStart, and then pageTitle.
const pageStart = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-`

const pageTitle = " · relapse</title>\n<style>"

func isPage(path string) func(io.Reader) bool {
	return func(old io.Reader) bool {
		data, err := io.ReadAll(io.LimitReader(old, 16<<10))
		head := string(data)
		begins := strings.HasPrefix(head, pageStart)
		// A result's page may have been cut short before its title. An empty index.html is as likely to be the user's.
		cutShort := filepath.Base(path) == PageFile && (strings.HasPrefix(pageStart, head) || begins && !strings.Contains(head, "<style>"))
		return err == nil && (begins && strings.Contains(head, pageTitle) || cutShort)
	}
}
