//go:build linux

package rxe

import (
	"cmp"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/linux/memmap"
	"github.com/softib/softib/internal/linux/supervisor"
)

// fillArenas takes a piece of one size from each of ever more contexts.
func fillArenas(t *testing.T, size, most int, refusal string) {
	fd, err := unix.MemfdCreate("queues", unix.MFD_CLOEXEC)
	if err = cmp.Or(err, unix.Ftruncate(fd, supervisor.MemorySize)); err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	limitstest.Fill(t, most, refusal, func(int) error {
		a := newArena(fd)
		t.Cleanup(a.close)
		_, err := a.alloc(size)
		if least := limitstest.Most("Queues of all programs", "32 MiB or more"); err == nil && a.size != int64(max(size, least)) {
			t.Fatalf("%d bytes are in a mapping of %d", size, a.size)
		}
		return err
	})
}

func TestLimitOfAllMappings(t *testing.T) {
	if memmap.Limit() > 1<<20 {
		t.Skip("vm.max_map_count is too high to reach")
	}
	limitstest.Rule("Queues of all programs", "Half of vm.max_map_count")
	fillArenas(t, 1, memmap.Limit()/2, "half of vm.max_map_count")
}

func TestLimitOfAllAddresses(t *testing.T) {
	each := limitstest.Most("Queues of one verbs context", "256 GiB")
	fillArenas(t, each, limitstest.Most("Queues of all programs", "16 TiB")/each, "of the fabric's addresses")
}
