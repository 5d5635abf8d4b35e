package logs

import (
	"bytes"
	"io"
)

// NewSplitter returns a writer that numbers and cuts lines as EachLine does. Closing it calls end, after the last line.
func NewSplitter(visit func(number int, line []byte), end func()) io.WriteCloser {
	return &splitter{visit: visit, end: end}
}

type splitter struct {
	visit  func(number int, line []byte)
	end    func()
	line   []byte
	number int
}

func (s *splitter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		part, ended := bytes.CutSuffix(part, []byte("\n"))
		if s.line = append(s.line, part[:min(len(part), MaxLine-len(s.line))]...); ended {
			s.pass()
		}
	}
	return len(p), nil
}

func (s *splitter) pass() {
	s.number++
	s.visit(s.number, s.line)
	s.line = s.line[:0]
}

func (s *splitter) Close() error {
	if len(s.line) > 0 {
		s.pass()
	}
	s.end()
	return nil
}
