package softib_test

import (
	"context"
	"fmt"
	"os"

	"github.com/softib/softib"
	"github.com/softib/softib/topology"
	"github.com/softib/softib/verbs"
)

// canWrite reports whether one host reaches another with the first P_Key of its table.
func canWrite(ctx context.Context, fabric *softib.Fabric, from, to string) bool {
	a, b := newEnd(fabric, from, 8), newEnd(fabric, to, 8)
	return verbs.Connect(a.qp, b.qp) == nil && a.writeTo(ctx, b) == nil
}

func ExampleFabric_AddHost() {
	ctx := context.Background()
	fabric := must(softib.Start(ctx, softib.Options{Virtual: true}))
	defer fabric.Close()

	check(fabric.AddHost(ctx, "late", "leaf2"))
	check(fabric.RemoveHost(ctx, "node2"))
	fmt.Println(fabric.Hosts(), canWrite(ctx, fabric, "late", "node1"))
	// Output: [node1 node3 node4 late] true
}

func ExampleFabric_AddGuest() {
	ctx := context.Background()
	fabric := must(softib.Start(ctx, softib.Options{Virtual: true}))
	defer fabric.Close()

	check(fabric.AddGuest(ctx, topology.Guest{Name: "vm1", At: "node1"}))
	check(fabric.MoveGuest(ctx, "vm1", "node4"))
	check(fabric.PowerOff(ctx, "node1"))
	fmt.Println(canWrite(ctx, fabric, "vm1", "node2"))

	check(fabric.RemoveGuest(ctx, "vm1"))
	_, err := fabric.Open("vm1")
	fmt.Println(err)
	// Output:
	// true
	// the fabric has no host "vm1"
}

func ExampleFabric_CreatePartition() {
	ctx := context.Background()
	fabric := must(softib.Start(ctx, softib.Options{Virtual: true}))
	defer fabric.Close()

	// Two limited members cannot talk to each other.
	check(fabric.CreatePartition(ctx, topology.Partition{Name: "storage", Index0: true, Full: []string{"node4"}, Limited: []string{"node[1-3]"}}))
	fmt.Println(canWrite(ctx, fabric, "node1", "node4"), canWrite(ctx, fabric, "node1", "node2"))

	check(fabric.SetMembership(ctx, "storage", topology.Full, "node2"))
	fmt.Println(canWrite(ctx, fabric, "node1", "node2"))

	check(fabric.DeletePartition(ctx, "storage"))
	fmt.Println(canWrite(ctx, fabric, "node1", "node3"))
	// Output:
	// true false
	// true
	// true
}

func ExampleFabric_CreateTenant() {
	ctx := context.Background()
	fabric := must(softib.Start(ctx, softib.Options{Virtual: true}))
	defer fabric.Close()

	check(fabric.CreateTenant(ctx, topology.Tenant{Name: "red", Hosts: []string{"node1"}, GuestsOn: []string{"node3"}, Exclusive: true}))
	check(fabric.CreateTenant(ctx, topology.Tenant{Name: "blue", Hosts: []string{"node2", "node4"}, Exclusive: true}))
	fmt.Println(canWrite(ctx, fabric, "node1", "red-1"), canWrite(ctx, fabric, "node1", "node2"))
	fmt.Println(fabric.RemoveGuest(ctx, "red-1"))
	// Output:
	// true false
	// red-1 belongs to the tenant red; delete the tenant to remove it
}

func ExampleFabric_SetQoS() {
	ctx := context.Background()
	fabric := must(softib.Start(ctx, softib.Options{Virtual: true}))
	defer fabric.Close()

	// Lane 15 drops what is sent on it, and queue pairs use service level 0 unless told otherwise.
	check(fabric.SetQoS(ctx, topology.QoS{Tables: topology.Tables{SLToVL: []uint8{15}}}))
	fmt.Println(canWrite(ctx, fabric, "node1", "node3"))
	check(fabric.SetQoS(ctx, topology.QoS{}))
	fmt.Println(canWrite(ctx, fabric, "node1", "node3"))
	// Output:
	// false
	// true
}

func ExampleFabric_Save() {
	ctx := context.Background()
	file := must(topology.Parse("two.yaml", []byte("version: 1\nswitches: leaf1\nhosts: [a, b]\nlinks: [a leaf1, b leaf1]")))
	fabric := must(softib.Start(ctx, softib.Options{Topology: file}))
	defer fabric.Close()

	check(fabric.CreateTenant(ctx, topology.Tenant{Name: "red", Hosts: []string{"a"}}))
	check(fabric.LinkDown(ctx, "b"))
	check(fabric.Save(os.Stdout))
	// Output:
	// version: 2
	// rate: 4xQDR
	// switches:
	//   - leaf1
	// hosts:
	//   - a
	//   - b
	// links:
	//   - a leaf1:1
	//   - {from: b, to: leaf1:2, pulled: true}
	// tenants:
	//   - {name: red, pkey: 0x0001, hosts: [a]}
}
