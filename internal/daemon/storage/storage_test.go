package storage

import (
	"os"
	"testing"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/ops"
)

const file = `version: 1
hosts: [node1, storage1]
links: [node1 storage1]
storage:
  targets: [{name: storage1, luns: [{size: 1MiB}]}]
`

func start(t *testing.T) *service.Env {
	env := servicetest.Env(t, file)
	svc, err := Start(t.Context(), env, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { svc.Close() })
	env.API.Provide(svc)
	return env
}

func TestADiskIsAttachedAndDetached(t *testing.T) {
	env := start(t)
	t.Chdir(env.Dir) // a socket's path must be short
	if targets := servicetest.Call(t, env.API, DiscoverTargets, DiskRequest{Host: "node1"}); len(targets) != 1 || targets[0].Name != "storage1" {
		t.Errorf("node1 sees %+v", targets)
	}
	req := DiskRequest{Host: "node1", URL: "srp://storage1/0", Socket: "disk.sock"}
	disk := servicetest.Call(t, env.API, AttachDisk, req)
	if disk.Name != "node1-disk0" || disk.Size != 1<<20 || len(disk.Paths) != 1 {
		t.Errorf("the disk is %+v", disk)
	}
	if code := servicetest.Refused(t, env.API, AttachDisk, req, "exists already"); code != CodeBadSocket {
		t.Errorf("a socket in use has the code %q", code)
	}
	servicetest.Call(t, env.API, DetachDisk, DiskRequest{Name: disk.NBD})
	if _, err := os.Stat(req.Socket); err == nil || len(servicetest.Call(t, env.API, ListDisks, api.None{})) > 0 {
		t.Error("the disk or its socket is still there")
	}
}

func TestAPartitionThatWasMadeLaterIsKnownByName(t *testing.T) {
	env := start(t)
	servicetest.Call(t, env.API, ops.CreatePartition, ops.NewPartition{Name: "red", PKey: 0x21, Full: []string{"node1", "storage1"}})
	targets := servicetest.Call(t, env.API, DiscoverTargets, DiskRequest{Host: "node1", Partition: "red"})
	if len(targets) != 1 || targets[0].PKey != "0x8021" {
		t.Errorf("node1 sees %+v", targets)
	}
}

func TestWhatIsNotThereIsNamed(t *testing.T) {
	env := start(t)
	servicetest.Refused(t, env.API, ResetDisk, DiskRequest{Name: "d"}, `no disk "d"`)
	servicetest.Refused(t, env.API, StopNFS, NFSProxy{Name: "n"}, `no NFS proxy "n"`)
	servicetest.Refused(t, env.API, SANStatus, api.None{}, "has no SAN")
	servicetest.Refused(t, env.API, DiscoverTargets, DiskRequest{Host: "node1", Partition: "red"}, "red")
}
