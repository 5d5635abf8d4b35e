package report

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience only ends a browser that hangs, however busy the host is.
const patience = 5 * time.Minute

// stopBrowser does nothing until a test has needed the browser, which all tests share.
var stopBrowser = func() {}

var browser = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium()), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		// The pages are files, so the browser needs no host at all, whatever its own services would like.
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	stopBrowser = func() { cancel(); stop() }
	return ctx, chromedp.Do(ctx)
})

func chromium() string { return cmp.Or(os.Getenv("CHROMIUM"), "chromium") }

func TestMain(m *testing.M) {
	defer func() { stopBrowser() }()
	m.Run()
}

// tab is a page in a real browser. Whatever the page writes to the console fails the test.
type tab struct {
	*testing.T
	ctx context.Context
}

const wide, narrow = 1400, 400

func browse(t *testing.T, width int64, page string) tab {
	t.Helper()
	if _, err := exec.LookPath(chromium()); err != nil && os.Getenv("CHROMIUM") == "" {
		t.Skip("the pages' tests need chromium on PATH, or its path in CHROMIUM")
	}
	shared, err := browser()
	if err != nil {
		t.Fatal(err)
	}
	opened, closeTab := chromedp.NewContext(shared)
	ctx, cancel := context.WithTimeout(opened, patience)
	b := tab{t, ctx}
	var listening sync.WaitGroup
	t.Cleanup(func() { cancel(); listening.Wait(); closeTab() })
	b.do(chromedp.EmulateViewport(width, 900))
	console := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			t.Errorf("the console has: %s", message.Text)
		}
	})
	b.do(chromedp.Navigate("file://" + page))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func eval[T any](b tab, format string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", fmt.Sprintf(format, args...), err)
	}
	return value
}

// texts are those of the elements that match.
func (b tab) texts(selector string) []string {
	b.Helper()
	return eval[[]string](b, `[...document.querySelectorAll(%q)].map((e) => e.textContent.replace(/\s+/g, " ").trim())`, selector)
}

// text is that of the first.
func (b tab) text(selector string) string {
	b.Helper()
	return append(b.texts(selector), "")[0]
}

func (b tab) value(id string) string {
	b.Helper()
	return eval[string](b, `document.getElementById(%q).value`, id)
}

// focus is the id of the element that has it, or of the nearest around that one.
func (b tab) focus() string {
	b.Helper()
	return eval[string](b, `document.activeElement.closest("[id]")?.id ?? ""`)
}

func (b tab) press(keys string, modifiers ...chromedp.Modifier) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// tabTo presses Tab until an element has the focus.
func (b tab) tabTo(selector string) {
	b.Helper()
	const most = 150
	for range most {
		if b.press(kb.Tab); eval[bool](b, `document.activeElement.matches(%q)`, selector) {
			return
		}
	}
	b.Fatalf("%d presses of Tab do not reach %s", most, selector)
}

func (b tab) typeInto(id, text string) {
	b.Helper()
	eval[bool](b, `(document.getElementById(%q).focus(), true)`, id)
	b.press(text)
}

func (b tab) choose(id, value string) {
	b.Helper()
	if !eval[bool](b, `{ const s = document.getElementById(%q); s.value = %q; s.dispatchEvent(new Event("change")); s.selectedIndex >= 0 }`, id, value) {
		b.Fatalf("%s does not offer %s", id, value)
	}
}

type box struct{ Left, Right, Y float64 }

// box is where the nth element that matches is in the window, once it has been scrolled there.
func (b tab) box(selector string, n int) box {
	b.Helper()
	return eval[box](b, `{ const e = document.querySelectorAll(%q)[%d]; e.scrollIntoView({block: "nearest"}); const r = e.getClientRects()[0];
		({Left: r.left, Right: r.right, Y: (r.top + r.bottom) / 2}) }`, selector, n)
}

func (b tab) click(selector string) {
	b.Helper()
	at := b.box(selector, 0)
	b.do(chromedp.MouseClickXY((at.Left+at.Right)/2, at.Y))
}

func (b tab) drag(fromX, fromY, toX, toY float64) {
	b.Helper()
	b.do(chromedp.MouseEvent("mousePressed", fromX, fromY, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent("mouseMoved", toX, toY, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", toX, toY, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func (b tab) back() {
	b.Helper()
	eval[bool](b, `new Promise((done) => { addEventListener("popstate", () => done(true), {once: true}); history.back() })`)
}

// offsets are those of the log lines that have one, in seconds since the trigger began.
func (b tab) offsets(selector string) (seconds []float64) {
	b.Helper()
	return eval[[]float64](b, `[...document.querySelectorAll(%q + " .at:not(:empty)")].map((e) => readOffset(e.textContent))`, selector)
}

// fits fails if the page has to be scrolled sideways, also with all its folds open.
func (b tab) fits() {
	b.Helper()
	if over := eval[int](b, `{ for (const d of document.querySelectorAll("details")) d.open = true;
		Math.max(...[document.documentElement, ...document.querySelectorAll("#chart, #lines")].map((e) => e.scrollWidth - e.clientWidth)) }`); over > 0 {
		b.Errorf("the page is %d px too wide", over)
	}
}

func TestTheBrowserReachesNoHost(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the browser has reached a server") }))
	defer server.Close()
	b := browse(t, wide, newSaved(t).page())
	// The console of that tab may not have an error.
	other, closeTab := chromedp.NewContext(b.ctx)
	defer closeTab()
	if err := chromedp.Do(other, chromedp.Navigate(server.URL)); err == nil || !strings.Contains(err.Error(), "ERR_NAME_NOT_RESOLVED") {
		t.Errorf("got %v", err)
	}
}
