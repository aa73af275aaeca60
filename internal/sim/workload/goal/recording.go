package goal

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/record"
	"github.com/softib/softib/internal/sim/workload"
)

// maxHeader is the most comments that are kept: one for each rank, and some more.
const maxHeader = workload.MaxRanks + 1000

type comment struct {
	text string
	line int
}

// A recording is what the header of a schedule says.
type recording struct {
	protocol workload.Protocol
	// hosts is nil unless softib has recorded the schedule.
	hosts   []string
	partial bool
}

func (l *lexer) recording(ranks int) recording {
	r := recording{protocol: workload.MPI}
	for _, c := range l.header {
		var rank int
		var host string
		if version, found := strings.CutPrefix(c.text, record.VersionLine); found {
			if version != strconv.Itoa(record.Version) {
				l.failAt(c.line, "this recording has version %s, and this softib reads version %d: use the softib that made it, or record it again", version, record.Version)
			}
			r.protocol = workload.RDMA
		} else if _, err := fmt.Sscanf(c.text, record.RankLine, &rank, &host); err == nil && r.protocol == workload.RDMA {
			if rank != len(r.hosts) {
				l.failAt(c.line, "want the host of rank %d, and not of rank %d", len(r.hosts), rank)
			}
			r.hosts = append(r.hosts, host)
		}
		r.partial = r.partial || c.text == record.PartialLine
	}
	if r.hosts != nil && len(r.hosts) != ranks {
		l.failAt(l.previous, "num_ranks is %d, but the comments above it give the hosts of %d ranks", ranks, len(r.hosts))
	}
	return r
}
