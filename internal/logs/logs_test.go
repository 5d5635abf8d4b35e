package logs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestALongLineIsCutAndTheNextKeepsItsNumber(t *testing.T) {
	files := fstest.MapFS{"log": {Data: []byte("a\n\n" + strings.Repeat("x", 3*MaxLine) + "\nlast")}}
	var got []string
	err := EachLine(files, "log", func(number int, line []byte, ended bool) error {
		got = append(got, fmt.Sprint(number, len(line), ended))
		return nil
	})
	if want := []string{"1 1 true", "2 0 true", fmt.Sprint(3, MaxLine, true), "4 4 false"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestPartsAreJoinedOnlyUpToTheLimit(t *testing.T) {
	parse := Container()
	for range 5 {
		parse("2026-01-02T03:04:05Z stdout P " + strings.Repeat("x", MaxLine/2))
	}
	if _, message, ok := parse("2026-01-02T03:04:05Z stdout F end"); !ok || len(message) != MaxLine {
		t.Errorf("got %d bytes, %v", len(message), ok)
	}
}

func TestStampReadsEachFormOfZone(t *testing.T) {
	want := time.Date(2026, 1, 2, 3, 4, 5, 5e8, time.UTC)
	for _, first := range []string{"2026-01-02T03:04:05.5Z", "2026-01-02T04:04:05.500000+0100", "2026-01-02T02:04:05.500000-01:00"} {
		if got, rest, ok := Stamp(first + " rest"); !ok || !got.Equal(want) || rest != "rest" {
			t.Errorf("%s: got %s, %q", first, got, rest)
		}
	}
	if _, rest, ok := Stamp("no stamp"); ok || rest != "no stamp" {
		t.Errorf("got %q", rest)
	}
}
