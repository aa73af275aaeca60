package manager_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/topology"
)

// failOver stops the master, and requires another within three seconds.
func (s *site) failOver() {
	s.t.Helper()
	s.Do(s.master().Stop)
	s.awaitMaster()
}

func (s *site) awaitMaster(not ...*cluster.Manager) {
	s.t.Helper()
	if !s.RunUntil(s.Clock.Now()+3*clock.Second, func() bool {
		return slices.ContainsFunc(s.Masters(), func(m *cluster.Manager) bool { return m.Settled() && !slices.Contains(not, m) })
	}) {
		s.t.Fatal("there is no new master after 3 s")
	}
}

func TestElection(t *testing.T) {
	for managers, winner := range map[string]string{
		"[node3, node2, node4]":                                 "node2",
		"[node1, {at: node4, priority: 9}, leaf2]":              "node4",
		"[{at: node1, priority: 0}, {at: spine1, priority: 3}]": "spine1",
	} {
		s := start(t, small+"managers: "+managers)
		equal(t, "the master of "+managers, s.master().Name(), winner)
		s.verify()
		s.pass(60 * clock.Second)
		equal(t, "the master a minute later", s.master().Name(), winner)
		for _, m := range s.Managers() {
			if status := m.Status(); m != s.master() && (status.State != mad.SMStandby || !status.Replicated) {
				t.Errorf("%s of %s: %+v", m.Name(), managers, status)
			}
		}
		equal(t, "SMInfo records", len(table(s, "node1", mad.AttrSMInfoRecord, 0, mad.SMInfoRecord{}, 0)), len(s.Managers()))
	}
}

// clients makes state of every kind. It returns a description of all that must outlast the master.
func (s *site) clients() (describe func() string) {
	s.join(1, "node1", "node2")
	mlid := s.join(2, "node2", "node3", "node4")
	s.member(mad.MethodDelete, "node1", 1, mad.JoinFull)
	s.member(mad.MethodDelete, "node2", 1, mad.JoinFull)
	s.subscribe("node2", mad.TrapGroupCreated)
	service := mad.ServiceRecord{ID: 7, GID: s.end("node3").GID(0)}
	must(s.t, s.call("node3", mad.MethodSet, mad.AttrServiceRecord, mad.ServiceID|mad.ServiceGID, &service).Err())
	alias := mad.GUIDInfoRecord{LID: s.end("node3").LID}
	must(s.t, s.call("node3", mad.MethodSet, mad.AttrGUIDInfoRecord, mad.GUIDInfoLID|mad.GUIDInfoBlock|mad.GUIDInfoFirst<<2, &alias).Err())
	s.change(func() {
		s.master().Follow(manager.Changes{Partitions: policy.Partitions{{Name: "red", PKey: 5, Adapters: policy.Full}}})
	})
	return func() string {
		return fmt.Sprint(
			s.lids(), fmt.Sprintf("%d", s.tables()), s.hearers("node3", mlid), s.end("node1").PKey(1),
			table(s, "node2", mad.AttrMCMemberRecord, 0, mad.MCMemberRecord{}, policy.DefaultKey),
			table(s, "node2", mad.AttrServiceRecord, 0, mad.ServiceRecord{}, 0),
			table(s, "node2", mad.AttrInformInfoRecord, 0, mad.InformInfoRecord{}, 0),
			table(s, "node2", mad.AttrGUIDInfoRecord, mad.GUIDInfoLID, alias, 0),
		)
	}
}

// reregistrations counts the requests to a host to register again.
func (s *site) reregistrations(host string) *int {
	n := new(int)
	s.end(host).Watch(func(c node.Change) {
		if c == node.Reregister {
			*n++
		}
	})
	return n
}

func TestFailoverChangesNothing(t *testing.T) {
	s := start(t, small+"managers: [{at: leaf1, priority: 5}, {at: node1, priority: 4}, spine2]")
	describe, asked := s.clients(), s.reregistrations("node2")
	want := describe()
	for _, next := range []string{"node1", "spine2"} {
		s.failOver()
		s.pass(2 * clock.Second)
		equal(t, "the master", s.master().Name(), next)
		s.verify()
		equal(t, "the state under "+next, describe(), want)
	}
	equal(t, "requests to register again", *asked, 0)
}

func TestAMasterThatIsCutOffIsReplacedAndComesBack(t *testing.T) {
	s := start(t, small+"managers: [{at: node1, priority: 5}, leaf2]")
	old := s.master()
	s.Do(func() { s.end("node1").Cable().SetCut(true) })
	s.awaitMaster(old)
	mlid := s.join(1, "node2", "node3")
	s.cut("node1", false)
	s.pass(3 * clock.Second)
	equal(t, "the master", s.master(), old)
	s.verify()
	s.expectHearers("node2", mlid, "node3")
}

func TestHandover(t *testing.T) {
	s := start(t, small)
	describe := s.clients()
	want := describe()
	s.startManager("node4", 9)
	equal(t, "the master", s.master().Name(), "node4")
	s.verify()
	equal(t, "the state", describe(), want)
	equal(t, "the old master has the new one's state", s.status("leaf1").Replicated, true)
	s.failOver()
	equal(t, "the state, back at the first", describe(), want)
}

func TestAMasterThatStaysDoesNotHandOver(t *testing.T) {
	s := start(t, small+"managers: [{at: leaf1, stay: true}]")
	s.startManager("node4", 9)
	s.pass(60 * clock.Second)
	equal(t, "the master", s.master().Name(), "leaf1")
	s.failOver()
	equal(t, "the next master", s.master().Name(), "node4")
}

func TestMergingSubnets(t *testing.T) {
	s := startWith(t, parse(t, small), cluster.Options{NoManager: true})
	s.cut("spine1", true)
	s.cut("spine2", true)
	s.startManager("node1", 2)
	s.startManager("node4", 7)
	equal(t, "the two halves use the same LIDs", s.end("node1").LID, s.end("node3").LID)
	lid, asked := s.end("node3").LID, s.reregistrations("node2")
	s.cut("spine1", false)
	s.pass(clock.Second)
	equal(t, "the master", s.master().Name(), "node4")
	equal(t, "the other", s.status("node1").State, mad.SMStandby)
	s.verify()
	equal(t, "a LID in the winner's half", s.end("node3").LID, lid)
	equal(t, "requests to register again in the loser's half", *asked, 1)
}

func TestStateSurvivesARestart(t *testing.T) {
	dir := t.TempDir()
	s := startWith(t, parse(t, small), cluster.Options{StateDir: dir})
	describe := s.clients()
	want := describe()
	s.Do(s.master().Stop)
	s.startManager("leaf1", 1)
	equal(t, "the state after the manager restarts", describe(), want)
	lids := s.lids()
	must(t, s.Close())

	// Without node2, the later ports would otherwise move down by one.
	f := parse(t, small)
	f.Links = slices.DeleteFunc(f.Links, func(l topology.Link) bool {
		return f.Nodes[l.A.Node].Host == "node2" || f.Nodes[l.B.Node].Host == "node2"
	})
	s = startWith(t, f, cluster.Options{StateDir: dir})
	for _, name := range []string{"node3", "node4", "spine2"} {
		equal(t, "the LID of "+name+" after the fabric restarts", s.end(name).LID, lids[s.end(name).Node.Info.Name])
	}
	equal(t, "the live partition", s.end("node1").PKey(1), wire.PKey(0x8005))
	equal(t, "services of ports that have restarted", len(table(s, "node1", mad.AttrServiceRecord, 0, mad.ServiceRecord{}, 0)), 0)
	equal(t, "groups", len(s.master().Groups()), 1)
}

func TestCommandsNeedTheKeys(t *testing.T) {
	s := start(t, small+"managers: [leaf1, node4]\nkeys: {sm-key: 0x77}")
	standby := "node4"
	if s.master().Name() == standby {
		standby = "leaf1"
	}
	command := func(key uint64, modifier uint32) mad.Status {
		smp := mad.New(mad.ClassSM, mad.MethodSet, mad.AttrSMInfo, modifier)
		mad.Encode(smp.Data(), &mad.SMInfo{SMKey: key, State: mad.SMMaster})
		return s.send("node1", madport.Address{LID: s.end(standby).LID}, smp).Status()
	}
	equal(t, "a handover with the wrong key", command(1, mad.SMHandover), mad.StatusBadValue)
	equal(t, "disable", command(0x77, mad.SMDisable), mad.StatusOK)
	equal(t, "its state", s.status(standby).State, mad.SMNotActive)
	equal(t, "standby", command(0x77, mad.SMGoStandby), mad.StatusOK)
	s.pass(clock.Second)
	equal(t, "its state", s.status(standby).State, mad.SMStandby)
}

func TestAStandbyTakesStateFromItsMasterAlone(t *testing.T) {
	s := start(t, small+"managers: [{at: leaf1, priority: 5}, node4]")
	s.pass(clock.Second)
	// All that a query shows of either manager is tried as the key of an empty store.
	for _, at := range []string{"leaf1", "node4"} {
		shown := s.send("node1", madport.Address{LID: s.end(at).LID}, mad.New(mad.ClassSM, mad.MethodGet, mad.AttrSMInfo, 0)).Data()
		for key := range slices.Chunk(shown[:64], 8) {
			forged := mad.New(mad.ClassManagers, mad.MethodSet, 0xFF00, 0)
			forged.SetOUI(0x001405)
			copy(forged.Data(), []byte{state.Version, 0x80})
			copy(forged.Data()[24:], key)
			equal(t, "the status of forged state", s.send("node1", madport.Address{LID: s.end("node4").LID}, forged).Status(), mad.StatusBadValue)
		}
	}
}
