package artifacts

import (
	"bytes"
	"errors"
	"io"
	"regexp"
)

const mask = "[redacted]"

var (
	// No pattern takes in a quote or a lone backslash, so JSON stays JSON.
	secrets = []*regexp.Regexp{
		regexp.MustCompile(`()-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[^"]*?-----END [A-Z ]*PRIVATE KEY-----|(?:[A-Za-z0-9+/= ]|\\+n)*)`),
		// A bootstrap token, then a service account's.
		regexp.MustCompile(`()\b[a-z0-9]{6}\.[a-z0-9]{16}\b`),
		regexp.MustCompile(`()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+`),
		regexp.MustCompile(`(?i)((?:client-key-data|token-secret|certificate-?key|bearer)(?:\\*["'])?[:= ]+(?:\\*["'])?)[\w+/.=-]{16,}`),
		regexp.MustCompile(`(://)[^/\s:@"\\]+:[^/\s@"\\]+(@)`),
	}
	keyBegins = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----\s*$`)
	keyBody   = regexp.MustCompile(`(^|\s)[A-Za-z0-9+/=]+(\s*)$`)
)

// Redact masks the keys and tokens in a text.
func Redact(text string) string {
	var out bytes.Buffer
	r := &redactor{out: nopCloser{&out}}
	// Writing to a buffer cannot fail.
	_, _ = io.WriteString(r, text)
	_ = r.Close()
	return out.String()
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// redactor holds back a line until it is whole, since a secret may arrive split over two writes.
type redactor struct {
	out     io.WriteCloser
	pending []byte
	inKey   bool
	// err is kept for Close, because a program whose output was lost may itself exit with 0.
	err error
}

func (r *redactor) Write(p []byte) (int, error) {
	r.pending = append(r.pending, p...)
	if last := bytes.LastIndexByte(p, '\n'); last >= 0 {
		r.flush(len(r.pending) - len(p) + last + 1)
	}
	return len(p), r.err
}

func (r *redactor) Close() error {
	r.flush(len(r.pending))
	return errors.Join(r.err, r.out.Close())
}

func (r *redactor) flush(length int) {
	var clean []byte
	for line := range bytes.Lines(r.pending[:length]) {
		clean = append(clean, r.redact(line)...)
	}
	r.pending = r.pending[length:]
	if r.err == nil {
		_, r.err = r.out.Write(clean)
	}
}

func (r *redactor) redact(line []byte) []byte {
	if r.inKey && keyBody.Match(line) {
		return keyBody.ReplaceAll(line, []byte("${1}"+mask+"${2}"))
	}
	r.inKey = keyBegins.Match(line)
	for _, secret := range secrets {
		line = secret.ReplaceAll(line, []byte("${1}"+mask+"${2}"))
	}
	return line
}
