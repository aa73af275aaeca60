package scsi

import (
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfACommand(t *testing.T) {
	most := limitstest.Most("One SCSI command", "1 MiB")
	n, _ := Target{{Disk: &Disk{Medium: &cache{now: make([]byte, 2*most)}, BlockSize: 512, Blocks: uint64(2 * most / 512)}}}.Login(Initiator{})
	for blocks, sense := range map[uint32]Sense{uint32(most / 512): NoSense, uint32(most/512 + 1): InvalidField} {
		want(t, n, Command{CDB: WriteCDB(0, blocks, false), Out: make([]byte, blocks*512)}, sense)
		want(t, n, Command{CDB: ReadCDB(0, blocks), In: make([]byte, blocks*512)}, sense)
	}
}
