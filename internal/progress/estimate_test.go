package progress

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/relapse/relapse/internal/wait"
)

func TestAnEstimateLearnsThePaceOfTheHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := New(&out)
		err := p.Estimate(t.Context(), "set-up", 0, func(ctx context.Context) error {
			first, second := Expect(ctx, time.Minute), Expect(ctx, time.Minute)
			// Each takes three times as long as usual.
			_ = p.Part(ctx, "set-up", "etcd", func() error { return wait.Pass(ctx, 181*time.Second) })
			first()
			defer second()
			return p.Part(ctx, "set-up", "coredns", func() error { return wait.Pass(ctx, 181*time.Second) })
		})
		for _, want := range []string{
			"[00:30] set-up: 0 of 1 parts done, about 1m45s left; working on etcd\n",
			"[02:15] set-up: 0 of 1 parts done, it takes longer than usual; working on etcd\n",
			"[03:01] set-up: etcd: done (3m1s)\n",
			"[03:15] set-up: 1 of 2 parts done, about 1m30s left; working on coredns\n",
		} {
			if err != nil || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "still running") {
				t.Errorf("want %q, got %v:\n%s", want, err, &out)
			}
		}
	})
}
