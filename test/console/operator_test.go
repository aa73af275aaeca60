//go:build linux

package console

import (
	"fmt"
	"testing"

	"github.com/softib/softib/test/browser"
	"github.com/softib/softib/test/harness"
)

// An operator has a fabric, its console, and a tab that shows it.
type operator struct {
	*browser.Page
	t       *testing.T
	fabric  *harness.Fabric
	console browser.Console
}

// twoOfEach has a host with two adapters, and two cables between its switches.
const twoOfEach = `version: 1
switches: [leaf1, leaf2]
hosts: [{name: dual, adapters: [{name: softib0}, {name: softib1}]}, node2, node3]
links: [dual/softib0 leaf1:1, dual/softib1 leaf2:1, node2 leaf1:2, node3 leaf2:2, leaf1:3 leaf2:3, leaf1:4 leaf2:4]
`

// The cases share one browser, which is slow to start. Each has its own fabric, which is quick.
func TestOperator(t *testing.T) {
	tab := browser.Start(t)
	tab.ExpectRefusals()
	for _, c := range []struct {
		name, fabric string
		run          func(operator)
	}{
		{"bad input is refused in plain words", "", operator.typesBadInput},
		{"a fault needs a share", "", operator.leavesOutTheShare},
		{"a double click acts once", "", operator.clicksTwice},
		{"a redraw loses no click", "", operator.clicksDuringARedraw},
		{"drafts and scripts outlive the page", "", operator.leavesThePage},
		{"each capture stays within reach", "", operator.startsSeveralCaptures},
		{"QoS is not overwritten", "", operator.editsOutdatedQoS},
		{"a hung or stopped fabric", "", operator.losesTheFabric},
		{"a cut cable carries nothing", "", operator.cutsABusyCable},
		{"power off", "", operator.turnsPowerOff},
		{"a removed host", "", operator.watchesAHostGo},
		{"parallel cables", twoOfEach, operator.picksAParallelCable},
		{"a host with two adapters", twoOfEach, operator.tracesFromTwoAdapters},
		{"search", "", operator.searches},
		{"light load and degraded links", "", operator.readsTheColours},
		{"doctor", "", operator.resetsCounters},
		{"long lists", "version: 1\nleaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 6}", operator.opensLongLists},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := harness.Up(t, harness.Config{Text: c.fabric})
			o := operator{tab.With(t), t, f, browser.Serve(t, f)}
			o.Open(o.console)
			c.run(o)
		})
	}
}

// softib runs a command, as someone else might in a terminal.
func (o operator) softib(args ...string) string {
	o.t.Helper()
	return o.fabric.Softib(args...).Output()
}

// card returns the selector of the card with a title.
func card(title string) string { return fmt.Sprintf("section[aria-label=%q]", title) }

// control returns the selector of the button or link with a label.
func control(label string) string { return fmt.Sprintf(":is(a, button)[aria-label=%q]", label) }

// refusal returns the selector of a form's error message.
func refusal(form string) string { return fmt.Sprintf("form[aria-label=%q] [role=alert]", form) }

// seeNo waits until an element no longer shows what a regular expression matches.
func (o operator) seeNo(selector, pattern string) {
	o.t.Helper()
	o.Until(`!new RegExp(%q).test(document.querySelector(%q).innerText)`, pattern, selector)
}

// seeField waits until a form's field holds a text.
func (o operator) seeField(form, name, text string) {
	o.t.Helper()
	o.Until(`document.querySelector('form[aria-label=%q] [name=%s]')?.value.includes(%q)`, form, name, text)
}

// click presses and releases the mouse. The count is 2 for the second click of a double click.
func (o operator) click(at browser.Point, count int) {
	o.MouseDown(at, count)
	o.MouseUp(at, count)
}

// awaitPoll returns once the page has asked a route and handled the answer, both after the call.
func (o operator) awaitPoll(route string) {
	o.t.Helper()
	since := browser.Eval[float64](o.Page, `(performance.setResourceTimingBufferSize(1e6), performance.now())`)
	// A poll asks again only when it has handled the answer before. The event makes it ask without a pause.
	o.Until(`(document.dispatchEvent(new Event("visibilitychange")),
		performance.getEntriesByName(location.origin + "/v1/%s").filter(request => request.startTime > %f).length >= 2)`, route, since)
}
