package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/headwater-sql/headwater/tests/pgtest"
)

// tab is the console of a site, open in a browser of its own.
type tab struct {
	*site
	ctx context.Context
}

func (s *site) open(fragment string, scripts ...string) *tab {
	return s.openAt(s.WebURL()+"/#"+fragment, scripts...)
}

// openAt starts a browser, which runs some scripts before each page. The test fails if a page
// throws an exception or goes against its content policy.
func (s *site) openAt(address string, scripts ...string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(pgtest.Require(s.T, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	s.Cleanup(func() {
		closeTab()
		stopBrowser()
		listening.Wait()
	})
	s.check(chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Type == "error" && !strings.HasPrefix(m.Text, "WebSocket connection") {
				s.Errorf("the page complains: %s", m)
			}
		}
	})
	for _, script := range scripts {
		_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
		s.check(err)
	}
	t := &tab{s, ctx}
	t.do(chromedp.Navigate(address))
	return t
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, stop := context.WithTimeout(t.ctx, patience)
	defer stop()
	t.check(chromedp.Do(ctx, steps...))
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// helpers are at hand in expressions. find also looks into the editor's shadow tree.
const helpers = `const find = (selector) => [document, document.querySelector(".editor")?.shadowRoot].flatMap((root) => [...(root?.querySelectorAll(selector) ?? [])]);`

func (t *tab) evaluate(expression string) string {
	t.Helper()
	result, err := chromedp.Run(t.ctx, chromedp.Evaluate[string](fmt.Sprintf("{ %s String(%s) }", helpers, expression)))
	t.check(err)
	return result
}

// until waits for the value of an expression to suit.
func (t *tab) until(expression, want string, suits func(got string) bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		got := t.evaluate(expression)
		if suits(got) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s\nis %q, want %s. The page says:\n%s", expression, got, want, t.evaluate("document.body.innerText.replace(/\\s+/g, ' ')"))
		}
	}
}

func (t *tab) holds(condition string) {
	t.Helper()
	t.until(condition, "true", func(got string) bool { return got == "true" })
}

// see waits until the visible elements that a selector finds have all the parts in their text.
func (t *tab) see(selector string, parts ...string) {
	t.Helper()
	text := fmt.Sprintf(`find(%s).filter((e) => e.checkVisibility()).map((e) => e.innerText.replace(/\s+/g, " ").trim()).join(" | ")`, quoted(selector))
	t.until(text, fmt.Sprintf("%q in it", parts), func(got string) bool {
		for _, part := range parts {
			if !strings.Contains(got, part) {
				return false
			}
		}
		return true
	})
}

// rows waits until the result's table has exactly these.
func (t *tab) rows(want ...string) {
	t.Helper()
	all := strings.Join(want, " | ")
	t.until(`find(".grid tbody tr").map((row) => row.innerText.replace(/\s+/g, " ").trim()).join(" | ")`, all, func(got string) bool { return got == all })
}

// click presses the mouse on the first element that a selector finds and that has some text.
func (t *tab) click(selector, text string) {
	t.Helper()
	var x, y float64
	middle := fmt.Sprintf(`find(%s).filter((e) => e.checkVisibility() && e.textContent.includes(%s)).slice(0, 1)
		.map((e) => {
			e.scrollIntoView({ block: "nearest" });
			const { x, y, width, height } = e.getBoundingClientRect(), at = [x + width / 2, y + height / 2];
			return e.contains(e.getRootNode().elementFromPoint(...at)) ? at.join(" ") : "covered";
		})`, quoted(selector), quoted(text))
	t.until(middle, "a place", func(got string) bool {
		_, err := fmt.Sscan(got, &x, &y)
		return err == nil
	})
	t.do(chromedp.MouseClickXY(x, y))
}

// fill replaces the text of a field.
func (t *tab) fill(selector, text string) {
	t.Helper()
	t.click(selector, "")
	t.do(chromedp.KeyEvent("a", chromedp.KeyModifiers(kb.ModifierCtrl)))
	_, err := chromedp.Call(t.ctx, input.InsertText, input.InsertTextParams{Text: text})
	t.check(err)
}

func (t *tab) run(statements string) {
	t.Helper()
	t.fill(".cm-content", statements)
	t.click("#run", "")
}

// visit waits for the page itself, since the last one stays until that has been fetched.
func (t *tab) visit(title string) {
	t.Helper()
	t.click("nav a", title)
	t.see("nav [aria-current]", title)
	t.holds(`find(".page." + location.hash.slice(1).split("/")[0]).length === 1`)
}
