//go:build linux

package programs

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

const cephID = "0b5e6c1a-7d0f-4c39-9a55-3f1e2d4c6b7a"

// cephConfig has a monitor on node1 and one OSD on node3, in memory. Its buffers are few, so that it starts quickly.
const cephConfig = `[global]
fsid = ` + cephID + `
mon host = v2:127.1.0.1:3300
ms type = async+rdma
ms async rdma send buffers = 64
ms async rdma receive buffers = 512
ms async rdma receive queue len = 128
ms async rdma polling us = 0
ms async op threads = 1
ms bind msgr1 = false
auth client required = none
auth cluster required = none
auth service required = none
osd objectstore = memstore
osd pool default size = 1
osd crush chooseleaf type = 0
mon data = %[1]s/mon
osd data = %[1]s/osd
run dir = %[1]s
crash dir = %[1]s
log file = %[1]s/$name.log
mon cluster log to file = false
admin socket =

[osd]
public addr = 127.1.0.3
cluster addr = 127.1.0.3
`

func TestCephStoresAnObject(t *testing.T) {
	harness.Require(t, "ceph-mon", "ceph-osd", "ceph", "rados")
	const size = 6 << 20
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		config := f.WriteFile("ceph.conf", fmt.Sprintf(cephConfig, f.Work))
		on := func(host, line string) *harness.Cmd {
			return f.On(host, strings.Fields(line)...).Setenv("CEPH_CONF=" + config)
		}
		on("node1", "monmaptool --create --fsid "+cephID+" --addv a v2:127.1.0.1:3300 map").Output()
		on("node1", "ceph-mon --mkfs -i a --monmap map").Output()
		defer on("node1", "ceph-mon -f -i a").Start().Kill()
		on("node2", "ceph osd new "+cephID).Output()
		on("node3", "mkdir osd").Output()
		on("node3", "ceph-osd --mkfs -i 0 --osd-uuid "+cephID).Output()
		defer on("node3", "ceph-osd -f -i 0").Start().Kill()
		on("node2", "ceph osd pool create things 1").Output()

		object := make([]byte, size)
		rand.Read(object)
		on("node2", "rados -p things put one "+f.WriteFile("sent", string(object))).Output()
		on("node4", "rados -p things get one back").Output()
		if got, err := os.ReadFile(filepath.Join(f.Work, "back")); err != nil || string(got) != string(object) {
			t.Errorf("the object has changed: %v", err)
		}
		crossed(t, f, "node3", size)
		crossed(t, f, "node4", size)
	})
}
