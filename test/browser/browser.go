//go:build linux

package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/softib/softib/test/harness"
)

// A Console is a running "softib console".
type Console struct {
	*harness.Process    `json:"-"`
	URL, Address, Token string
}

// Serve starts a fabric's console.
func Serve(t testing.TB, f *harness.Fabric, args ...string) Console {
	t.Helper()
	c := Console{Process: f.Softib(append([]string{"console", "--json"}, args...)...).Start()}
	c.WaitFor("}")
	if err := json.NewDecoder(strings.NewReader(c.Printed())).Decode(&c); err != nil {
		t.Fatal(err)
	}
	return c
}

// A Page is a browser with one tab, the size of a laptop's. An error in its console fails the test.
type Page struct {
	t   testing.TB
	ctx context.Context
	// refusals is set while requests are expected to fail, which the browser logs as errors.
	refusals *atomic.Bool
}

// Start starts a browser that can reach only this machine.
func Start(t testing.TB) *Page {
	t.Helper()
	harness.Require(t, "chromium")
	ctx, endBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.StartTimeout(harness.Patience),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, endTab := chromedp.NewContext(ctx)
	p := &Page{t, ctx, new(atomic.Bool)}
	var listening sync.WaitGroup
	t.Cleanup(func() { endTab(); endBrowser(); listening.Wait() })
	p.do(chromedp.EmulateViewport(1366, 720))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Source != "network" || !strings.Contains(m.URL, "/v1/") || !p.refusals.Load() {
				t.Errorf("in the browser's console: %v (%s)", m, m.URL)
			}
		}
	})
	return p
}

// With returns the same tab for use in a subtest.
func (p *Page) With(t testing.TB) *Page { return &Page{t, p.ctx, p.refusals} }

// ExpectRefusals lets the console's routes fail from now on, without failing the test.
func (p *Page) ExpectRefusals() { p.refusals.Store(true) }

func (p *Page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// Eval returns the value of an expression, which may be a promise.
func Eval[T any](p *Page, format string, args ...any) T {
	p.t.Helper()
	v, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatal(err)
	}
	return v
}

// Open loads a console, and waits until its map is drawn.
func (p *Page) Open(c Console) {
	p.t.Helper()
	p.t.Cleanup(p.Blank) // before the console ends, which the page would report
	p.do(chromedp.Navigate(c.URL))
	p.Until(`document.querySelector("canvas[data-drawn]")`)
}

// OpenFile loads a page from the disk.
func (p *Page) OpenFile(path string) { p.do(chromedp.Navigate("file://" + path)) }

// Visit goes to an address within the console, such as "#/doctor".
func (p *Page) Visit(hash string) {
	p.t.Helper()
	Eval[bool](p, `new Promise(done => { addEventListener("hashchange", () => done(true)); location.hash = %q })`, hash)
}

// Reload loads the page again.
func (p *Page) Reload() { p.do(chromedp.Reload()) }

// Blank leaves the console.
func (p *Page) Blank() { p.do(chromedp.Navigate("about:blank")) }

// Until waits until an expression is true.
func (p *Page) Until(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for end := time.Now().Add(harness.Patience); !Eval[bool](p, "(async () => !!(await (%s)))()", condition); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			p.t.Fatalf("never true: %s\nThe page says:\n%s", condition, p.Text("body"))
		}
	}
}

// Text returns what an element shows.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	return Eval[string](p, `document.querySelector(%q)?.innerText ?? ""`, selector)
}

// See waits until an element shows what each regular expression matches.
func (p *Page) See(selector string, patterns ...string) {
	p.t.Helper()
	for _, pattern := range patterns {
		p.Until(`new RegExp(%q, "i").test(document.querySelector(%q)?.innerText ?? "")`, pattern, selector)
	}
}

// Type presses keys.
func (p *Page) Type(keys string) { p.do(chromedp.KeyEvent(keys)) }

// Click clicks at a point of the page.
func (p *Page) Click(x, y float64) { p.do(chromedp.MouseClickXY(x, y)) }

// A Point is a place on the page, in pixels.
type Point struct{ X, Y float64 }

// Centre returns the middle of an element, once it is there and in view.
func (p *Page) Centre(selector string) Point {
	p.t.Helper()
	p.Until(`(e => e && (e.scrollIntoView({block: "nearest"}), true))(document.querySelector(%q))`, selector)
	return Eval[Point](p, `(r => ({X: r.x + r.width / 2, Y: r.y + r.height / 2}))(document.querySelector(%q).getBoundingClientRect())`, selector)
}

// MouseDown presses the left button. The count is 2 for the second press of a double click.
func (p *Page) MouseDown(at Point, count int) {
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, at.X, at.Y, chromedp.ButtonLeft, chromedp.ClickCount(count)))
}

// MouseUp releases what MouseDown pressed.
func (p *Page) MouseUp(at Point, count int) {
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, at.X, at.Y, chromedp.ButtonLeft, chromedp.ClickCount(count)))
}

// Focus gives an element the keyboard, once it is there.
func (p *Page) Focus(selector string) {
	p.t.Helper()
	p.Until(`(e => e && (e.focus(), e.select?.(), document.activeElement === e))(document.querySelector(%q))`, selector)
}

// Press presses Enter on the link or button with a text or a label, once it is there and not busy.
func (p *Page) Press(text string) {
	p.t.Helper()
	p.Until(`(e => e && (e.focus(), document.activeElement === e))([...document.querySelectorAll("a, button")].find(e => !e.ariaBusy && [e.innerText, e.ariaLabel].includes(%q)))`, text)
	p.Type(kb.Enter)
}

// Submit fills a form, and presses its button.
func (p *Page) Submit(label string, namesAndValues ...string) {
	p.t.Helper()
	p.Fill(label, namesAndValues...)
	p.Press(label)
}

// Fill replaces the text of the named fields of the form whose button has a label.
func (p *Page) Fill(label string, namesAndValues ...string) {
	p.t.Helper()
	for i := 0; i < len(namesAndValues); i += 2 {
		p.Focus(fmt.Sprintf("form[aria-label=%q] [name=%s]", label, namesAndValues[i]))
		if text := namesAndValues[i+1]; text == "" {
			p.Type(kb.Backspace)
		} else if _, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
			p.t.Fatal(err)
		}
	}
}

// Shoot saves NAME-light.png and NAME-dark.png, if pictures were asked for.
func (p *Page) Shoot(name string) {
	p.t.Helper()
	dir := os.Getenv("SOFTIB_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		var picture []byte
		if time.Sleep(500 * time.Millisecond); err == nil {
			picture, err = chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), picture, 0o644)
		}
		if err != nil {
			p.t.Fatal(err)
		}
	}
}
