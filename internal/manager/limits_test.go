//go:build linux

package manager_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
)

func TestLimitOfHops(t *testing.T) {
	most := limitstest.Most("Hops from the manager", "63")
	text := fmt.Sprintf("switches: {name: 's[0-%d]', ports: 2}\nlinks:\n", most+1)
	for i := range most + 1 {
		text += fmt.Sprintf("  - s%d s%d\n", i, i+1)
	}
	s := startWith(t, parse(t, text), cluster.Options{NoManager: true})
	s.startManager("s0", 0)
	s.pass(2 * clock.Second)
	equal(t, "the farthest switch has a LID", s.end(fmt.Sprint("s", most)).LID != 0, true)
	equal(t, "the LID of the next", s.end(fmt.Sprint("s", most+1)).LID, 0)
	if events := fmt.Sprint(s.Why.Events()); !strings.Contains(events, "directed routes go no further") {
		t.Errorf("the causes are %s", events)
	}
}

// askForAll returns how many records the administrator has of a kind, or its refusal.
func (s *site) askForAll(attr mad.AttrID) (int, error) {
	answer := s.ask("node1", question(mad.MethodGetTable, attr, 0, new(mad.PathRecord)))
	if answer.Status() != mad.StatusOK {
		equal(s.t, "the status", answer.Status(), mad.StatusSANoResources)
		return 0, errors.New("no resources")
	}
	return len(answer.Data()) / answer.RecordStride(), nil
}

func TestLimitOfRecords(t *testing.T) {
	harness.Long(t)
	most := limitstest.Most("Records in an answer", "1,048,576")
	// There is a path from each end port to each. The switches have one too.
	limitstest.Boundary(t, int(math.Sqrt(float64(most))), "no resources", func(ends int) error {
		n, err := start(t, fmt.Sprintf("leaf-spine: {leaves: 20, spines: %d, hosts-per-leaf: 50}", ends-20*51)).askForAll(mad.AttrPathRecord)
		equal(t, "all paths came", err != nil || n == most, true)
		return err
	})
}

func TestLimitOfRecordsFromNodes(t *testing.T) {
	// A switch has an SL-to-VL table for each pair of its ports, with port 0, and an adapter has one.
	const switches = "switches: [{name: a, ports: 254}, {name: b, ports: 254}, {name: c, ports: 30}]\n"
	most := limitstest.Most("Records in an answer", "131,072")
	limitstest.Boundary(t, most, "no resources", func(want int) error {
		hosts := want - 2*255*255 - 31*31
		n, err := start(t, fmt.Sprintf(switches+"hosts: node[1-%d]\nlinks: [a b, b c, {from: 'node[1-%[1]d]', to: a}]", hosts)).askForAll(mad.AttrSLToVLRecord)
		equal(t, "all tables came", err != nil || n == most, true)
		return err
	})
}

func TestLimitOfQueriesThatRead(t *testing.T) {
	most := limitstest.Most("Queries of the administrator", "8")
	s, statuses := start(t, small), map[mad.Status]int{}
	s.Do(func() {
		port := madport.Of(s.end("node1"))
		for range most + 1 {
			agent, err := port.Register(madport.Registration{})
			must(t, err)
			must(t, agent.Start(&madport.Call{
				To: port.Manager(), MAD: question(mad.MethodGetTable, mad.AttrSLToVLRecord, 0, new(mad.SLToVLRecord)), Timeout: time.Second,
				Done: func(_ *madport.Call, m *madport.Message) { statuses[m.MAD.Status()]++ },
			}))
		}
	})
	s.pass(clock.Second)
	equal(t, "statuses", fmt.Sprint(statuses), fmt.Sprint(map[mad.Status]int{mad.StatusOK: most, mad.StatusBusy: 1}))
}

func TestLimitsOfServicesAndSubscriptions(t *testing.T) {
	harness.Long(t)
	most, refusal := limitstest.Most("Service records", "262,144 of each"), mad.StatusSANoResources.Err().Error()
	const hosts = 200
	s := start(t, fmt.Sprintf("leaf-spine: {leaves: 1, spines: 1, hosts-per-leaf: %d}", hosts))
	limitstest.Fill(t, most, refusal, func(i int) error {
		return s.call("node1", mad.MethodSet, mad.AttrServiceRecord, mad.ServiceID|mad.ServiceGID, &mad.ServiceRecord{ID: uint64(i), GID: s.end("node1").GID(0)}).Err()
	})
	limitstest.Fill(t, most, refusal, func(i int) error {
		return s.call(fmt.Sprint("node", 1+i%hosts), mad.MethodSet, mad.AttrInformInfo, 0, &mad.InformInfo{
			LIDBegin: mad.InformAnyLID, IsGeneric: 1, Subscribe: 1, Type: uint16(i >> 16), TrapNumber: uint16(i), ProducerType: mad.InformAnyProducer,
		}).Err()
	})
}
