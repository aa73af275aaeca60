//go:build linux

package console

import (
	"regexp"
	"strings"

	"github.com/chromedp/chromedp/kb"

	"github.com/softib/softib/test/harness"
)

// These cases of TestOperator concern forms, buttons, and the work that a user has under way.

var notForUsers = regexp.MustCompile(`json|unmarshal|strconv|netip|u?int\d|Go |--[a-z]`)

func (o operator) typesBadInput() {
	for _, c := range []struct {
		page, form, want string
		fields           []string
	}{
		{"provision", "Create partition", "not 0x10000", []string{"name", "red", "pkey", "0x10000"}},
		{"", "Create partition", "0 to 15, not 256", []string{"pkey", "", "sl", "256"}},
		{"", "Create partition", "three", []string{"sl", "three"}},
		{"", "Create partition", "for a key", []string{"name", "7", "sl", ""}},
		{"", "Create tenant", "70000", []string{"name", "red", "hosts", "node1", "vlan", "70000"}},
		{"", "Create tenant", "10.1/99", []string{"vlan", "", "subnet", "10.1/99"}},
		{"operate", "Start manager", "15.*-1|-1.*15", []string{"at", "node2", "priority", "-1"}},
		{"", "Start manager", `1\.5`, []string{"priority", "1.5"}},
		{"packets", "Start capture", "20000", []string{"at", "node1", "limit", "-1"}},
		{"map?port=leaf1:3", "Degrade", "often", []string{"errors", "often"}},
	} {
		if c.page != "" {
			o.Visit("#/" + c.page)
		}
		o.Submit(c.form, c.fields...)
		o.See(refusal(c.form), c.want)
		if text := o.Text(refusal(c.form)); notForUsers.MatchString(text) {
			o.t.Errorf("%s with %q says: %s", c.form, c.fields, text)
		}
	}
	o.Visit("#/provision")
	o.Submit("Create partition", "name", "  blue ", "full", " node1 ", "pkey", " 0x20 ")
	o.See(card("Partitions"), `blue\s+0x0020`)
	o.Shoot("forms")
	harness.Contains(o.t, o.softib("sm", "partition", "list", "--json"), `"blue"`)
}

func (o operator) leavesOutTheShare() {
	o.Visit("#/operate")
	for _, share := range []string{"0", "", " "} {
		o.Submit("Add fault", "at", "node2", "share", share)
		o.See(refusal("Add fault"), "above 0")
	}
	if faults := o.softib("fault", "list"); strings.Contains(faults, "node2") {
		o.t.Errorf("the faults are:\n%s", faults)
	}
}

// addFaults gives the hosts a fault each, and shows the list.
func (o operator) addFaults(hosts ...string) {
	for _, host := range hosts {
		o.softib("fault", "drop", host, "--filter", "op=write")
	}
	o.Visit("#/operate")
	o.See(card("Subnet managers"), "master")
	o.See(card("Packet faults"), hosts...)
}

func (o operator) clicksTwice() {
	o.addFaults("node1", "node2", "node3", "node4")
	first := o.Centre(control("Clear fault 1"))
	o.click(first, 1)
	o.seeNo(card("Packet faults"), "node1")
	o.click(first, 2)

	// Nor does a second Enter reach the next row.
	o.Press("Clear fault 3")
	o.seeNo(card("Packet faults"), "node3")
	o.Type(kb.Enter)
	o.awaitPoll("faults")
	harness.Contains(o.t, o.softib("fault", "list"), "node2", "node4")

	o.Visit("#/map?port=leaf1:3")
	o.click(o.Centre(control("Cut cable")), 1)
	o.click(o.Centre(control("Restore cable")), 2)
	o.awaitPoll("port")
	harness.Contains(o.t, o.softib("link", "list", "leaf1:3"), "Down")
}

func (o operator) clicksDuringARedraw() {
	o.addFaults("node1", "node2", "node3")
	second := o.Centre(control("Clear fault 2"))
	o.MouseDown(second, 1)
	o.softib("fault", "clear", "1")
	o.awaitPoll("faults")
	o.MouseUp(second, 1)
	o.seeNo(card("Packet faults"), "node1|node2")
	harness.Contains(o.t, o.softib("fault", "list"), "node3")
}

func (o operator) leavesThePage() {
	const script = "version: 1\nfaults: [{down: leaf1:4}, {at: 50m, up: leaf1:4}]"
	o.Focus("[name=measure]")
	o.Type("E")
	o.Visit("#/why")
	o.Submit("Filter", "node", "node3")
	o.Visit("#/provision")
	o.Fill("Create tenant", "name", "half-typed")
	o.Visit("#/operate")
	o.Submit("Run script", "yaml", "version: 1\nfaults: [{down: leaf9}]")
	o.See(card("Fault script"), "script:2.*leaf9")
	o.Submit("Run script", "yaml", script)
	o.See("header", "1 link down")

	o.Visit("#/map")
	o.Reload()
	o.See(".legend", "10,000 errors")
	o.Visit("#/why")
	o.seeField("Filter", "node", "node3")
	o.See("main", "Nothing matches the filter")
	o.Visit("#/provision")
	o.seeField("Create tenant", "name", "half-typed")
	o.Visit("#/operate")
	o.seeField("Run script", "yaml", script)
	o.See(card("Fault script"), "Running since")
	o.Press("Run script")
	o.See(refusal("Run script"), "already running")
	o.Shoot("script")
	o.Press("Stop script")
	o.See(card("Fault script"), "was stopped")
	o.Submit("Run script", "yaml", "version: 1\nfaults: [{up: leaf1:4}]")
	o.See(card("Fault script"), "has made its 1 change")
}

func (o operator) startsSeveralCaptures() {
	o.Visit("#/packets")
	// The console's own polls are the packets of the first capture, and the others see none.
	o.Submit("Start capture", "at", "node1", "limit", "20000")
	for _, host := range []string{"node2", "node3", "node4"} {
		o.Submit("Start capture", "at", host, "filter", "op=write")
		o.See(".capture-status", host)
	}
	o.Submit("Start capture", "at", "leaf1")
	o.See(refusal("Start capture"), "stop one first")

	o.Visit("#/doctor")
	o.Visit("#/packets")
	o.seeField("Start capture", "filter", "op=write")
	o.See(".capture-status", `1\s+Capturing.*node1`, `4\s+Capturing.*node4`)
	o.Press("Show capture 1")
	o.See(".packets", `node1:1.*MAD`)
	o.Shoot("captures")
	o.Press("Stop capture 2")
	o.See(".capture-status", `2\s+Ended`)
	o.Press("Start capture")
	o.See(".capture-status", `1\s+Capturing.*node1.*\s+(.*\s+)?3\s+Capturing`, `5\s+Capturing.*leaf1`)
}

func (o operator) editsOutdatedQoS() {
	setQoS := func(table string) {
		o.softib("sm", "qos", "set", o.fabric.WriteFile("qos.yaml", "qos: {low: ['"+table+"']}"))
	}
	o.Visit("#/provision")
	o.seeField("Apply QoS", "yaml", "qos: {}")
	setQoS("0:11")
	o.awaitPoll("qos")
	o.seeField("Apply QoS", "yaml", "0:11")

	o.Fill("Apply QoS", "yaml", "qos: {low: ['0:22']}")
	setQoS("0:33")
	o.Press("Apply QoS")
	o.See(refusal("Apply QoS"), "changed")
	o.See(card("Quality of service"), "It is now:[^]*0:33")
	o.Centre(".finding button")
	o.Shoot("qos")
	harness.Contains(o.t, o.softib("sm", "qos", "show"), "0:33")

	o.Press("Keep my edit")
	o.Press("Apply QoS")
	o.See("#notice", "new tables")
	harness.Contains(o.t, o.softib("sm", "qos", "show"), "0:22")
}

func (o operator) opensLongLists() {
	o.Visit("#/provision")
	o.See(card("Partitions"), `and \d+ more`)
	o.seeNo(card("Partitions"), "node12")
	o.Focus("summary")
	o.Type(kb.Enter)
	o.See(card("Partitions"), "node12")

	// The list stays open when its table changes.
	o.softib("sm", "partition", "create", "red", "node1")
	o.awaitPoll("partitions")
	o.See(card("Partitions"), `node12[^]*red\s+0x`)
	o.Shoot("members")

	o.Visit("#/map?group=" + strings.Repeat("node1%0A", 300) + "node12")
	o.seeNo("aside", "node12")
	o.Press("Show all 301")
	o.See("aside", "node12")
}
