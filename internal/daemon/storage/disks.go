package storage

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/storage"
	"github.com/softib/softib/internal/ulp/multipath"
	"github.com/softib/softib/internal/ulp/nbd"
	"github.com/softib/softib/verbs"
)

// The routes for remote disks.
var (
	AttachDisk      = api.Private("disks/attach", "Attach a remote disk to a host, and serve it by NBD", api.AtOwner, (*Service).attachDisk)
	DetachDisk      = api.Private("disks/detach", "Detach a disk", api.AnyPart, (*Service).detachDisk)
	ResetDisk       = api.Action("disks/reset", "Reset an attached disk", api.AnyPart, (*Service).resetDisk)
	ListDisks       = api.View("disks", "List the disks that hosts have attached", api.Gather, (*Service).listDisks)
	DiscoverTargets = api.Action("disks/discover", "List the SRP targets that a host can reach", api.AtOwner, (*Service).discoverTargets)
)

// DefaultDiskTimeout is how long a request waits for a path, unless told otherwise.
const DefaultDiskTimeout = 30 * time.Second

// CodeBadSocket marks the error for a path at which the socket of a disk cannot be made.
const CodeBadSocket = "bad-socket"

// A DiskRequest names an attached disk, or describes one to attach. Discovery uses Host and Partition.
type DiskRequest struct {
	Name      string        `json:"name"`
	Host      string        `json:"host"`
	URL       string        `json:"url"`
	Socket    string        `json:"socket" trim:"no"`
	Partition string        `json:"partition"`
	Timeout   time.Duration `json:"timeout" range:"0.."`
	ReadOnly  bool          `json:"read_only"`
}

// OwnerNode implements api.Owned.
func (r DiskRequest) OwnerNode() string { return r.Host }

// A DiskInfo describes an attached disk.
type DiskInfo struct {
	Name   string `json:"name"`
	Host   string `json:"host"`
	URL    string `json:"url"`
	Socket string `json:"socket"`
	// NBD is the URI of the socket.
	NBD       string     `json:"nbd"`
	Size      int64      `json:"size"`
	BlockSize int        `json:"block_size"`
	ReadOnly  bool       `json:"read_only"`
	Paths     []DiskPath `json:"paths"`
}

// A DiskPath is one session of a disk.
type DiskPath struct {
	Name     string `json:"name"`
	Up       bool   `json:"up"`
	Problem  string `json:"problem,omitempty"`
	Commands uint64 `json:"commands"`
	Failures int    `json:"failures"`
}

// A TargetInfo is an SRP target, as one port of a host sees it.
type TargetInfo struct {
	Name string `json:"name"`
	From string `json:"from"`
	GID  string `json:"gid"`
	PKey string `json:"pkey"`
}

type attachment struct {
	info        DiskInfo
	devices     []*verbs.Device
	disk        *multipath.Disk
	stopServing func()
}

func (a *attachment) stop() {
	if a.disk != nil {
		a.disk.Close()
	}
	if a.stopServing != nil {
		a.stopServing()
	}
	closeDevices(a.devices)
}

func (a *attachment) describe() DiskInfo {
	info := a.info
	for _, p := range a.disk.Paths() {
		path := DiskPath{Name: p.Name, Up: p.Problem == nil, Commands: p.Commands, Failures: p.Failures}
		if !path.Up {
			path.Problem = p.Problem.Error()
		}
		info.Paths = append(info.Paths, path)
	}
	return info
}

func (svc *Service) attachDisk(ctx context.Context, r DiskRequest) (DiskInfo, error) {
	if strings.ContainsAny(r.Name, `/\`) {
		return DiskInfo{}, fmt.Errorf("%q cannot name a disk: leave out the slash", r.Name)
	}
	// Other routes find a disk by its name, so that must be new in every part.
	attached, _ := ListDisks.Call(ctx, svc.API, api.None{}) // a part that fails has lost its disks
	if slices.ContainsFunc(attached, func(d DiskInfo) bool { return d.Name == r.Name }) {
		return DiskInfo{}, nameTaken(r.Name)
	}
	pkey, err := svc.partitionKey(r.Partition)
	if err != nil {
		return DiskInfo{}, err
	}
	a := &attachment{info: DiskInfo{URL: r.URL}}
	if a.info.Host, a.devices, err = svc.openDevices(r.Host); err != nil {
		return DiskInfo{}, err
	}
	a.disk, err = storage.Remote{Devices: a.devices, URL: r.URL, PKey: pkey, Patience: cmp.Or(r.Timeout, DefaultDiskTimeout)}.Open(ctx)
	if err == nil {
		_, err = svc.disks.add(func(taken func(string) bool) (string, *attachment, error) {
			if taken(r.Name) {
				return "", nil, nameTaken(r.Name)
			}
			for n := 0; r.Name == "" || taken(r.Name); n++ {
				r.Name = fmt.Sprintf("%s-disk%d", a.info.Host, n)
			}
			r.Socket = cmp.Or(r.Socket, filepath.Join(svc.Dir, r.Name+".nbd"))
			return r.Name, a, a.serve(r)
		})
	}
	if err != nil {
		a.stop()
		return DiskInfo{}, err
	}
	return a.describe(), nil
}

func nameTaken(name string) error { return fmt.Errorf("a disk is named %s already", name) }

func (a *attachment) serve(r DiskRequest) error {
	l, err := listenUnix(r.Socket)
	if err != nil {
		return err
	}
	d, info := a.disk, &a.info
	export := &nbd.Export{Device: d, Size: int64(d.Blocks) * int64(d.BlockSize), BlockSize: d.BlockSize, ReadOnly: d.ReadOnly || r.ReadOnly}
	info.Name, info.Socket, info.Size, info.BlockSize, info.ReadOnly = r.Name, r.Socket, export.Size, export.BlockSize, export.ReadOnly
	info.NBD = "nbd+unix:///?socket=" + strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(r.Socket))
	a.stopServing = serveEach(l, func(_ context.Context, conn net.Conn) {
		if control.CheckPeer(conn.(*net.UnixConn)) == nil {
			_ = export.Serve(conn) // an error has been sent to the client
		}
	})
	return nil
}

// diskName lets the URI that attach printed stand for its disk.
func (svc *Service) diskName(nameOrURI string) string {
	for _, a := range svc.disks.list() {
		if a.info.NBD == nameOrURI {
			return a.info.Name
		}
	}
	return nameOrURI
}

func (svc *Service) detachDisk(_ context.Context, r DiskRequest) (DiskInfo, error) {
	a, err := svc.disks.find(svc.diskName(r.Name), true)
	if err != nil {
		return DiskInfo{}, err
	}
	defer a.stop()
	return a.describe(), nil
}

func (svc *Service) resetDisk(ctx context.Context, r DiskRequest) (DiskInfo, error) {
	a, err := svc.disks.find(svc.diskName(r.Name), false)
	if err != nil {
		return DiskInfo{}, err
	}
	err = a.disk.Reset(ctx)
	return a.describe(), err
}

func (svc *Service) listDisks(context.Context, api.None) (list []DiskInfo, _ error) {
	for _, a := range svc.disks.list() {
		list = append(list, a.describe())
	}
	return list, nil
}

func (svc *Service) discoverTargets(ctx context.Context, r DiskRequest) ([]TargetInfo, error) {
	pkey, err := svc.partitionKey(r.Partition)
	if err != nil {
		return nil, err
	}
	_, devices, err := svc.openDevices(r.Host)
	if err != nil {
		return nil, err
	}
	defer closeDevices(devices)
	seen, err := storage.Discover(ctx, devices, pkey)
	list := []TargetInfo{}
	for _, s := range seen {
		list = append(list, TargetInfo{s.Name, s.From.String(), s.GID.String(), fmt.Sprintf("%#04x", uint16(s.PKey))})
	}
	return list, err
}
