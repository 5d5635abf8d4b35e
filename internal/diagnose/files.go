package diagnose

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/relapse/relapse/internal/archive"
)

const (
	// windowSize keeps a window and its letters in the processor's cache.
	windowSize = 128 << 10
	// overlap is read again in the next window, so that no message is seen only in halves.
	overlap = 6 << 10
	// deepest is how many archives may lie in one another. One that holds itself has no end.
	deepest = 6
	// mostUnread is how many of the files that were not read are named.
	mostUnread = 20
)

// reports are what relapse itself writes beside the logs of a run. They quote the scenario, so they would prove it from itself.
var reports = []string{
	"scenario.yaml", "rehearsal.yaml", "result.json", "evidence.json", "matches.json", "timeline.jsonl", "findings.json", "history.json", "shard.json",
	"junit_relapse.xml", "summary.md", "bug-report.md", "cluster.sh", "steps.sh", "report.html", "index.html", "nightly.html", "exploration.html",
}

// ReadPath reads a file, or all that is below a directory. Only trouble with the path itself is an error; what else
// could not be read is in the report.
func (d *Doctor) ReadPath(ctx context.Context, root string) error {
	if info, err := os.Stat(root); err != nil {
		return err
	} else if !info.IsDir() {
		return d.readFile(ctx, root)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(root, name)
		if err == nil && !entry.IsDir() && !slices.Contains(reports, entry.Name()) {
			// /var/log/containers has links to its logs. A pipe or a device might never end.
			var info fs.FileInfo
			if info, err = os.Stat(file); err == nil && info.Mode().IsRegular() {
				err = d.readFile(ctx, file)
			} else if err == nil {
				err = errors.New("it is no regular file")
			}
		}
		d.skip(file, err)
		return ctx.Err()
	})
}

func (d *Doctor) readFile(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return d.Read(ctx, name, file)
}

// Read takes text, or a gzip or tar archive. It fails only if ctx ends. What comes before a break in the stream counts.
func (d *Doctor) Read(ctx context.Context, name string, content io.Reader) error {
	d.skip(name, d.unpack(ctx, name, content, 0))
	return ctx.Err()
}

func (d *Doctor) skip(name string, cause error) {
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	if cause == nil {
		return
	}
	if d.read.UnreadFiles++; len(d.read.Unread) < mostUnread {
		d.read.Unread = append(d.read.Unread, fmt.Sprintf("%s: %v", name, cause))
	}
}

func (d *Doctor) unpack(ctx context.Context, name string, content io.Reader, depth int) error {
	const tarMagic = 257
	buffered := bufio.NewReader(content)
	head, err := buffered.Peek(512)
	switch {
	case len(head) == 0 && !errors.Is(err, io.EOF):
		return err
	case depth > deepest:
		return fmt.Errorf("it lies in more than %d archives", deepest)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		return d.unpack(ctx, name, unzipped, depth+1)
	case len(head) > tarMagic && bytes.HasPrefix(head[tarMagic:], []byte("ustar")):
		return archive.Walk(buffered, func(header *tar.Header, content io.Reader) error {
			if inner := name + "/" + path.Clean(header.Name); header.Typeflag == tar.TypeReg && !slices.Contains(reports, path.Base(inner)) {
				d.skip(inner, d.unpack(ctx, inner, content, depth+1))
			}
			return ctx.Err()
		})
	case bytes.HasPrefix(head, []byte("LPKSHHRH")):
		return errors.New("it is a binary journal; give the output of journalctl --file")
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xfd7zXZ")), bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("BZh9")):
		return errors.New("it is an archive, but neither gzip nor tar; unpack it first")
	}
	return d.scan(ctx, name, transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)))
}

func (d *Doctor) scan(ctx context.Context, name string, text io.Reader) error {
	for kept, counted, number := 0, 0, 1; ctx.Err() == nil; {
		n, err := fill(text, d.buffer[kept:])
		raw := d.buffer[:kept+n]
		// A program has every one of its messages in it. A log that lost its power has zeros too, but not among its first bytes.
		if kept == 0 && bytes.IndexByte(bytes.Trim(raw[:min(n, 512)], "\x00"), 0) >= 0 {
			return errors.New("it is not text")
		} else if kept == 0 {
			d.read.Files++
		}
		d.read.Bytes += int64(n)
		d.window.read(raw, number)
		// The last line may be only begun, and is left to the next window if that has all of it.
		last := d.window.lines[len(d.window.lines)-1]
		next := len(raw) - overlap
		if err == nil && last.from > next {
			d.window.lines, d.window.letters = d.window.lines[:len(d.window.lines)-1], d.window.letters[:last.letters]
		}
		if d.index.search(&d.window, name); d.errors != nil {
			d.errors.count(&d.window, counted, name)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("only its beginning could be read: %w", err)
		}
		if end := bytes.IndexByte(raw[next:next+overlap/2], '\n'); end >= 0 && next+end < last.from {
			next += end + 1
		}
		number = last.number - bytes.Count(raw[next:], []byte("\n"))
		kept, counted = copy(d.buffer, raw[next:]), max(last.from-next, 0)
		if last.from < next {
			counted = 1
		}
	}
	return nil
}

// fill is io.ReadFull, but tells the end of a stream from an archive that breaks off.
func fill(from io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = from.Read(buffer[n:])
		n += more
	}
	return n, err
}
