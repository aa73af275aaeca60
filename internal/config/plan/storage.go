package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/ib"
)

// Storage is the disks of a fabric.
type Storage struct {
	Targets      []Target `yaml:"targets"`
	FibreChannel SAN      `yaml:"fibre-channel"`
}

// A Target is a host that serves volumes by SRP and iSER.
type Target struct {
	Name string `yaml:"name"`
	// IQN is its iSCSI name. Empty means iqn.2026-01.example.softib:NAME.
	IQN  string   `yaml:"iqn"`
	LUNs []Volume `yaml:"luns"`
}

// A Volume is one logical unit.
type Volume struct {
	LUN uint16 `yaml:"lun"`
	// File is a raw image. If it is not there, it is made with Size. With no File, the volume
	// lasts as long as the fabric.
	File string `yaml:"file"`
	Size Size   `yaml:"size"`
	// BlockSize is 512 or 4096. Zero means 512.
	BlockSize int  `yaml:"block-size"`
	ReadOnly  bool `yaml:"read-only"`
	// Initiators, unless empty, are the only ones that see the volume. In a Target, each is an iSCSI
	// name or what [Index.Select] reads. In an Array, each is as in a Zone.
	Initiators []string `yaml:"initiators"`
	// Partitions, unless empty, are the only ones in which a Target shows the volume, by name or key.
	Partitions []string `yaml:"partitions"`
}

const (
	maxLUN           = 1<<14 - 1
	defaultBlockSize = 512
)

var iscsiName = lazyregexp.New(`^(?i)(iqn\.\d{4}-\d\d\.[a-z0-9.:_-]{1,211}|eui\.[0-9a-f]{16}|naa\.[0-9a-f]{16,32})$`)

// FindPartition returns the key of a partition that is given by its name or its key.
func (f *Fabric) FindPartition(name string) (ib.PKey, error) {
	if n, err := strconv.ParseUint(name, 0, 16); err == nil && ib.PKey(n).Base() != 0 {
		return ib.PKey(n).Base(), nil
	}
	for _, p := range ListedPartitions(&f.Sections) {
		if p.Name == name && name != "" {
			return p.PKey, nil
		}
	}
	for _, t := range KeyedTenants(&f.Sections) {
		if t.Name == name {
			return t.PKey, nil
		}
	}
	return 0, fmt.Errorf("there is no partition %q: give the name of one, or its key", name)
}

// A storageChecker knows the names and the images that are taken.
type storageChecker struct {
	*checker
	names  map[string]bool
	images map[string]Volume
}

func checkStorage(c *checker) {
	s := storageChecker{c, map[string]bool{}, map[string]Volume{}}
	for i, t := range c.Storage.Targets {
		at := Path{"storage", "targets", i}
		s.claimHost(at, t.Name)
		if t.IQN != "" && !iscsiName().MatchString(t.IQN) {
			c.fail(at.With("iqn"), "%q is not an iSCSI name, such as iqn.2026-01.com.example:disks", t.IQN)
		}
		s.checkVolumes(at, t.LUNs, func(at Path, v Volume) {
			for j, name := range v.Initiators {
				if _, err := c.index().Select([]string{name}); err != nil && !iscsiName().MatchString(name) {
					c.fail(at.With("initiators", j), "%v", err)
				}
			}
			for j, name := range v.Partitions {
				if _, err := c.FindPartition(name); err != nil {
					c.fail(at.With("partitions", j), "%v", err)
				}
			}
		})
	}
	s.checkSAN(Path{"storage", "fibre-channel"}, &c.Storage.FibreChannel)
}

func (s storageChecker) claim(at Path, name string) {
	if s.names[name] {
		s.fail(at, "%s is already the name of a target, a gateway or an array", name)
	}
	s.names[name] = true
}

func (s storageChecker) claimHost(at Path, name string) {
	if s.index().hosts[name] == nil {
		s.fail(at, `%q is not in the list "hosts": add it there and cable it`, name)
	}
	s.claim(at, name)
}

func (s storageChecker) checkVolumes(owner Path, volumes []Volume, checkAccess func(Path, Volume)) {
	if len(volumes) == 0 {
		s.fail(owner, `there are no volumes: add some, as in "luns: [{lun: 0, size: 1GiB}]"`)
	}
	taken := map[uint16]bool{}
	for i, v := range volumes {
		at, block := owner.With("luns", i), cmp.Or(v.BlockSize, defaultBlockSize)
		other, shared := s.images[v.File]
		switch {
		case v.LUN > maxLUN:
			s.fail(at.With("lun"), "want 0 to %d, not %d", maxLUN, v.LUN)
		case taken[v.LUN]:
			s.fail(at, `two volumes are LUN %d: give each its own "lun"`, v.LUN)
		case !slices.Contains([]int{defaultBlockSize, 4096}, block):
			s.fail(at.With("block-size"), "want 512 or 4096, not %d", block)
		case v.File == "" && v.Size == 0:
			s.fail(at, `give a "file", a "size", or both`)
		case v.Size < 0 || v.Size%Size(block) != 0:
			s.fail(at.With("size"), "%v is not a whole number of blocks of %d bytes", v.Size, block)
		case shared && v.File != "" && (!v.ReadOnly || !other.ReadOnly):
			s.fail(at.With("file"), "another volume has %s too, which only read-only ones may", v.File)
		case strings.ContainsRune(v.File, 0):
			s.fail(at.With("file"), "%q cannot name a file", v.File)
		}
		taken[v.LUN], s.images[v.File] = true, v
		checkAccess(at, v)
	}
}
