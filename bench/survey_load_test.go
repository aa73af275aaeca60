//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

// BenchmarkLoadSurvey times the commands and routes whose work grows with what programs have done, and not with the fabric.
func BenchmarkLoadSurvey(b *testing.B) {
	load := harness.Compile(b, "cc", "-g", "testdata/load.c", "-libverbs")
	each := func(name string, sizes [2]int, flags []string, run func(s *survey, size int)) {
		for _, size := range sizes {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				s := &survey{b: b, names: map[string]string{"LOAD": load, "SIZE": fmt.Sprint(size), "KEPT": fmt.Sprint(min(size, mostConsolePackets))}}
				s.start(harness.Config{File: "../test/verbs/testdata/two-devices.net", Args: flags})
				run(s, size)
				s.stop()
			})
		}
	}
	each("findings", [2]int{30, 9000}, []string{"--strict"}, func(s *survey, _ int) { s.run(surveyFindings) })
	each("packets", [2]int{300, 500000}, nil, func(s *survey, _ int) { s.run(surveyCapture) })
	each("qps", [2]int{30, 18000}, nil, func(s *survey, size int) {
		s.f.On("both", load, "qps", fmt.Sprint(size)).Start().WaitFor("ready")
		var qps []struct{ Number int }
		s.f.Softib("qps", "both", "--json").JSON(&qps)
		var numbers []string
		for _, qp := range qps {
			numbers = append(numbers, fmt.Sprint(qp.Number))
		}
		s.names["NUMBERS"] = strings.Join(numbers, ",")
		s.run(surveyQPs)
	})
	each("vnics", [2]int{3, 1000}, []string{"--isolate"}, func(s *survey, size int) {
		s.time("/v1/vnics/add, each with a guest of its own", func() time.Duration {
			for i := range size {
				s.request("/v1/vnics/add", fmt.Sprintf(`{"host":"both","guest":"vm%d","name":"eth0","vlan":%d}`, i, 1+i%10))
			}
			return 0
		})
		s.run(surveyVNICs)
	})
}

// mostConsolePackets is the size of the largest capture that the console keeps.
const mostConsolePackets = 20000

const (
	surveyFindings = `
exec both -- $LOAD findings $SIZE
findings
findings --json
findings --sarif
why
exec both -- true`

	surveyCapture = `
exec both -- $LOAD packets $SIZE
capture --at left:1 -w all.pcapng while exec both -- $LOAD packets $SIZE
/v1/packets/start {"at":["left:1"],"limit":$KEPT}
exec both -- $LOAD packets $KEPT
/v1/packets/stop {}
/v1/packets/captures
/v1/packets {}
/v1/packets/one {"number":1}
/v1/packets/pcapng {}`

	surveyQPs = `
qps both
/v1/qps {"node":"both"}
/v1/faults/qp {"node":"both","numbers":[$NUMBERS]}
/v1/faults/qp {"node":"both"}
/v1/faults/fatal {"node":"both"}
why`

	surveyVNICs = `
/v1/vnics/add {"host":"both","name":"eth0"}
/v1/vnics
/v1/vnics/remove {"guest":"vm1","name":"eth0"}`
)
