// Package logs reads the lines of saved logs in bounded memory, and knows the formats that nodes write them in.
package logs

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
)

// MaxLine is how much of a line is read. The rest is passed over.
const MaxLine = 1 << 20

// Visit takes a line without its newline, which it may not keep. Lines count from 1. ended is false of a last line
// that has no newline.
type Visit func(number int, line []byte, ended bool) error

// EachLine also reads a log that the kubelet has compressed.
func EachLine(files fs.FS, name string, visit Visit) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var content io.Reader = file
	if path.Ext(name) == ".gz" {
		if content, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	reader := bufio.NewReaderSize(content, 64<<10)
	var line []byte
	for number := 1; ; {
		part, err := reader.ReadSlice('\n')
		part, ended := bytes.CutSuffix(part, []byte("\n"))
		line = append(line, part[:min(len(part), MaxLine-len(line))]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case !ended && len(line) == 0:
			return nil
		}
		if err := visit(number, line, ended); err != nil || !ended {
			return err
		}
		number, line = number+1, line[:0]
	}
}
