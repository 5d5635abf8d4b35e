package command

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
)

func TestAnErrorHasTheCommandAndItsComplaint(t *testing.T) {
	out, err := Output(New(t.Context(), "sh", "-c", "echo out; echo why >&2; exit 3"))
	if want := "sh -c echo out; echo why >&2; exit 3: exit status 3: why"; string(out) != "out\n" || err == nil || err.Error() != want {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestTheTailKeepsWholeLines(t *testing.T) {
	var end tail
	if _, err := io.WriteString(&end, strings.Repeat("x", 2*tailSize)+"\nlast\n"); err != nil || end.String() != "last" {
		t.Errorf("got %q, %v", end.String(), err)
	}
}

func TestCancellingEndsGrandchildren(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := New(ctx, "sh", "-c", "(echo started; sleep 4; echo survived) & wait")
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	out := bufio.NewReader(pipe)
	if _, err := out.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	cancel()
	if rest, _ := io.ReadAll(out); len(rest) > 0 || cmd.Wait() == nil {
		t.Errorf("the command went on, printing %q", rest)
	}
}
