//go:build linux

package netlink

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs/sysfs"
	"github.com/vishvananda/netlink"

	"github.com/softib/softib/test/harness"
)

// TestMain is also the monitor that runs on a host.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "monitor" {
		harness.Main(m)
		return
	}
	links, linkErr := netlink.RdmaLinkList()
	files, _ := sysfs.NewDefaultFS()
	class, classErr := files.InfiniBandClass()
	if linkErr != nil || classErr != nil {
		fmt.Println(linkErr, classErr)
		os.Exit(1)
	}
	attrs := links[0].Attrs
	_ = json.NewEncoder(os.Stdout).Encode(report{attrs, class[attrs.Name].Ports[1].HwCounters})
}

type report struct {
	Link     netlink.RdmaLinkAttrs
	Counters sysfs.InfiniBandHwCounters
}

func monitor(t *testing.T, f *harness.Fabric, host string) (r report) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	f.On(host, self, "monitor").JSON(&r)
	return r
}

func rdma(f *harness.Fabric, host, line string) *harness.Cmd {
	return f.On(host, strings.Fields("rdma "+line)...)
}

func TestDevicesAndLinksAgreeWithSysfs(t *testing.T) {
	harness.Require(t, "rdma", "ibv_devinfo")
	f := harness.Up(t, harness.Config{Text: `version: 1
switches: sw
hosts: [{name: box, adapters: [{name: plain}, {name: mlx5_3, model: connectx6, ports: 2}]}]
links: [box/plain sw, "box/mlx5_3:2 sw"]
`})
	read := func(path string) string {
		return strings.TrimSpace(f.On("box", "cat", "/sys/class/infiniband/"+path).Output())
	}
	harness.Contains(t, rdma(f, "box", "dev").Output(),
		"0: mlx5_3: node_type ca", "1: plain: node_type ca", "fw 20.39.3560 node_guid "+read("mlx5_3/node_guid"))
	lid, _ := strconv.ParseUint(read("mlx5_3/ports/2/lid"), 0, 16)
	harness.Contains(t, rdma(f, "box", "link show mlx5_3/2").Output(), fmt.Sprintf(" lid %d ", lid), "state ACTIVE physical_state LINK_UP")
	f.Softib("link", "down", "box/plain:1").Output()
	if links := rdma(f, "box", "link").Output(); strings.Count(links, "state DOWN") != 2 || strings.Count(links, "\n") != 3 {
		t.Errorf("the links are:\n%s", links)
	}
	harness.Contains(t, rdma(f, "box", "system").Output(), "netns shared")
	rdma(f, "box", "dev set plain name other").Fails("Operation not permitted")
	if got := monitor(t, f, "box").Link; got.Name != "mlx5_3" || got.NodeGuid == "" || got.NumPorts != 2 {
		t.Errorf("the Go library found %+v", got)
	}
	// With no sysfs to read, libibverbs has only netlink.
	harness.Contains(t, f.On("box", "ibv_devices").Setenv("SYSFS_PATH=/nowhere").Output(), "plain", "mlx5_3")
}

func TestResourcesLastAsLongAsTheirProgram(t *testing.T) {
	harness.Require(t, "rdma", "rping", "ibv_srq_pingpong")
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		port := harness.FreePort(t)
		server := f.On("node1", "ibv_srq_pingpong", "-q", "25", "-s", "1000", "-p", strconv.Itoa(port)).Start()
		server.WaitListening(port)
		harness.Contains(t, rdma(f, "node1", "resource").Output(), "pd 1 cq 1 qp 25 cm_id 0 mr 1 ctx 1 srq 1")
		var qps []struct {
			LQPN, PID         int
			Type, State, Comm string
		}
		rdma(f, "node1", "-j resource show qp").JSON(&qps)
		if len(qps) != 25 || qps[24].Type != "RC" || qps[24].State != "INIT" || !strings.HasPrefix(qps[24].Comm, "ibv_srq") {
			t.Fatalf("the QPs are %+v", qps)
		}
		harness.Contains(t, rdma(f, "node1", fmt.Sprint("resource show qp lqpn ", qps[3].LQPN)).Output(), fmt.Sprint("pid ", qps[3].PID))
		harness.Contains(t, rdma(f, "node1", "resource show mr").Output(), "mrlen 1000 pdn 0")
		harness.Contains(t, rdma(f, "node1", "resource show pd").Output(), "users 27")
		harness.Contains(t, rdma(f, "node1", "resource show cq").Output(), "users 50")
		harness.Contains(t, rdma(f, "node1", "resource show srq").Output(), fmt.Sprintf("type BASIC lqpn %d-%d", qps[0].LQPN, qps[24].LQPN))
		server.Kill()
		harness.Eventually(t, "the resources to end", func() bool {
			return strings.Contains(rdma(f, "node1", "resource").Output(), "pd 0 cq 0 qp 0 cm_id 0 mr 0 ctx 0 srq 0")
		})

		listener := f.On("node1", "rping", "-s", "-p", "7100").Start()
		defer listener.Kill()
		harness.Eventually(t, "a listener", func() bool {
			return strings.Count(rdma(f, "node1", "resource show cm_id").Output(), "state LISTEN ps TCP") == 1
		})
		client := f.On("node3", "rping", "-c", "-a", "node1", "-p", "7100").Start()
		defer client.Kill()
		harness.Eventually(t, "a connection", func() bool {
			ids := rdma(f, "node3", "resource show cm_id").Output()
			return strings.Contains(ids, "qp-type RC state CONNECT") && strings.Contains(ids, "dst-addr 127.1.0.1:7100")
		})
	})
}

func TestCountersCountWhatHappened(t *testing.T) {
	harness.Require(t, "rdma", "ib_write_bw")
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		for _, program := range []string{"ib_write_bw -n 30", "ib_read_bw -n 20", "ib_atomic_bw -n 10"} {
			f.Pair("node3", "node1", strings.Fields(program+" -F")...)
		}
		harness.Contains(t, rdma(f, "node3", "statistic show").Output(),
			"rx_write_requests 30 rx_read_requests 20 rx_atomic_requests 10 out_of_buffer 0 out_of_sequence 0 duplicate_request 0")

		// The second packet of three is lost.
		f.Softib("fault", "drop", "node1", "--filter", "op=send", "--skip", "1", "--limit", "1").Output()
		f.Pair("node3", "node1", "ibv_rc_pingpong", "-e", "-n", "1", "-m", "1024", "-s", "3000")
		sender, receiver := monitor(t, f, "node1").Counters, monitor(t, f, "node3").Counters
		if *sender.PacketSeqErr != 1 || *receiver.OutOfSequence != 1 || *sender.LocalAckTimeoutErr != 0 {
			t.Errorf("%d NAKs, %d early packets and %d timeouts; want 1, 1 and 0", *sender.PacketSeqErr, *receiver.OutOfSequence, *sender.LocalAckTimeoutErr)
		}

		f.Softib("fault", "drop", "node1", "--filter", "op=send").Output()
		server, client := f.StartPair("node3", "node1", "ibv_rc_pingpong", "-e", "-n", "1")
		client.Wait()
		server.Kill()
		if sender = monitor(t, f, "node1").Counters; *sender.LocalAckTimeoutErr != 8 || *sender.ReqCqeError != 1 {
			t.Errorf("%d timeouts and %d failed requests; want 8 and 1", *sender.LocalAckTimeoutErr, *sender.ReqCqeError)
		}
	})
}
