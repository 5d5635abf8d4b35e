package capd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	reviewv1 "k8s.io/api/admission/v1"

	"github.com/relapse/relapse/internal/wait"
)

func TestOnlyAWriteThatMovesARolloutIsHeld(t *testing.T) {
	const hooked = `{"metadata": {"annotations": {"` + kcpHook + `": ""}}}`
	for request, want := range map[string]string{
		`"operation": "CREATE"`:                                                     "create machines",
		`"operation": "CREATE", "dryRun": true`:                                     "",
		`"operation": "DELETE"`:                                                     "delete machines/a",
		`"operation": "UPDATE", "oldObject": ` + hooked + `, "object": {}`:          "update machines/a",
		`"operation": "UPDATE", "oldObject": ` + hooked + `, "object": ` + hooked:   "",
		`"operation": "UPDATE", "oldObject": {}, "object": {"spec": {"paused": 1}}`: "",
	} {
		got := ""
		h := &holder{reached: func(write string) bool { got = write; return true }}
		answer := httptest.NewRecorder()
		body := fmt.Sprintf(`{"request": {"uid": "7", "name": "a", "resource": {"resource": "machines"}, %s}}`, request)
		h.ServeHTTP(answer, httptest.NewRequest("POST", "/", strings.NewReader(body)))
		var review reviewv1.AdmissionReview
		if err := json.Unmarshal(answer.Body.Bytes(), &review); err != nil || got != want || review.Response.UID != "7" || review.Response.Allowed != (want == "") {
			t.Errorf("%s: got %q and %s, want %q: %v", request, got, answer.Body, want, err)
		}
	}
}

func TestAHoldThatOutlastsTheAPIServersPatienceIsToldOf(t *testing.T) {
	for dies, want := range map[time.Duration]bool{time.Second: false, time.Hour: true} {
		synctest.Test(t, func(t *testing.T) {
			var told atomic.Bool
			h := &holder{overrun: func(string) { told.Store(true) }, reached: func(string) bool { return wait.Pass(t.Context(), time.Minute) == nil }}
			ctx, cancel := context.WithTimeout(t.Context(), dies)
			defer cancel()
			if h.fails(ctx, "create machines"); told.Load() != want {
				t.Errorf("a request that lives for %s: told is %t", dies, told.Load())
			}
			if cancel(); h.fails(ctx, "create machines") {
				t.Error("a request that nobody waits for is a moment")
			}
		})
	}
}
