package artifacts

import (
	"bytes"
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	body = "U0VDUkVUU0VDUkVUU0VDUkVUU0VDUkVU"
	key  = "-----BEGIN RSA PRIVATE KEY-----\n" + body + "\n" + body + "==\n-----END RSA PRIVATE KEY-----\n"
)

var redactions = [][2]string{
	{"join --token abcdef.0123456789abcdef now\n", "join --token [redacted] now\n"},
	{"a\n" + key + "b\n", "a\n[redacted]\n[redacted]\n[redacted]\n-----END RSA PRIVATE KEY-----\nb\n"},
	{"12:00 F -----BEGIN PRIVATE KEY-----\n12:00 F " + body + "\n12:00 F -----END PRIVATE KEY-----\n", "12:00 F [redacted]\n12:00 F [redacted]\n12:00 F -----END PRIVATE KEY-----\n"},
	{"    client-key-data: " + body + "\n", "    client-key-data: [redacted]\n"},
	{"--certificate-key 0123456789abcdef0123\n", "--certificate-key [redacted]\n"},
	{"Authorization: Bearer " + body + "\n", "Authorization: Bearer [redacted]\n"},
	{"sa eyJhbGciOiJSUzI1.eyJhdWQiOlsiaHR0.c2lnbmF0dXJl\n", "sa [redacted]\n"},
	{`"Failed running command" "bootstrap data"="` + body + `" stdout=""` + "\n", `"Failed running command" "bootstrap data"="[redacted]" stdout=""` + "\n"},
	{`"Failed running command" bootstrap data="` + body + `"` + "\n", `"Failed running command" bootstrap data="[redacted]"` + "\n"},
	{"via http://me:hunter2@proxy:3128\n", "via http://[redacted]@proxy:3128\n"},
	{"static Pod hash 0612806614ea213d98d4eeeb01ed91c3 at https://10.0.0.1:6443/a@b\n", "static Pod hash 0612806614ea213d98d4eeeb01ed91c3 at https://10.0.0.1:6443/a@b\n"},
}

func TestRedact(t *testing.T) {
	for _, pair := range redactions {
		if got := Redact(pair[0]); got != pair[1] {
			t.Errorf("got %q, want %q", got, pair[1])
		}
	}
}

func TestBootstrapDataIsMaskedInEachPartOfALongLine(t *testing.T) {
	const log = "0 stderr P  > bootstrap data=\"X\n1 stderr P X\n2 stderr F X\" next=1\n3 stderr F I1225 done\n"
	if got, want := Redact(strings.ReplaceAll(log, "X", body)), strings.ReplaceAll(log, "X", mask); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRedactedJSONIsStillJSON(t *testing.T) {
	for _, pair := range redactions {
		data, err := json.Marshal(pair[0])
		if err != nil {
			t.Fatal(err)
		}
		if got := Redact(string(data)); !json.Valid([]byte(got)) || strings.Contains(got, body) {
			t.Errorf("got %s", got)
		}
	}
}

func TestRedactionIgnoresHowWritesAreSplit(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var text, want string
		for _, pair := range rapid.SliceOf(rapid.SampledFrom(redactions)).Draw(t, "pieces") {
			text, want = text+pair[0], want+pair[1]
		}
		var out bytes.Buffer
		r := &redactor{out: nopCloser{&out}}
		for text != "" {
			n := rapid.IntRange(1, len(text)).Draw(t, "length")
			if _, err := r.Write([]byte(text[:n])); err != nil {
				t.Fatal(err)
			}
			text = text[n:]
		}
		if err := r.Close(); err != nil || out.String() != want {
			t.Fatalf("got %q, %v, want %q", out.String(), err, want)
		}
	})
}

func TestNoQuickTestHidesAMatch(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, s := range secrets {
			line := []byte(rapid.StringMatching(`[ -~]{0,9}`).Draw(t, "before") + rapid.StringMatching(s.pattern.String()).Draw(t, "secret"))
			if s.pattern.Match(line) && !s.possible(line) {
				t.Fatalf("%q gets past the test for %s", line, s.pattern)
			}
		}
	})
}
