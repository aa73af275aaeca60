package agent_test

import (
	"slices"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const secret = 0x5EC

// listen collects the traps of a class that reach A. It represses them if asked to.
func listen(n *madtest.Net, class mad.Class, repress bool) *[]mad.Notice {
	var notices []mad.Notice
	var a *madport.Agent
	a = n.Register(n.A, madport.Registration{Class: class, Methods: madport.Methods(mad.MethodTrap), Receive: func(msg *madport.Message) {
		var notice mad.Notice
		mad.Decode(msg.MAD.Data(), &notice)
		notices = append(notices, notice)
		if repress {
			msg.MAD.MakeResponse(mad.StatusOK)
			msg.MAD.SetKey(secret)
			_ = a.Reply(msg, msg.MAD)
		}
	}})
	return &notices
}

func keyed(class mad.Class, method mad.Method, attr mad.AttrID, key uint64) mad.MAD {
	m := mad.New(class, method, attr, 0)
	m.SetKey(key)
	return m
}

// readKey returns B's PortInfo as the holder of a key sees it, or nil.
func readKey(n *madtest.Net, key uint64) *mad.PortInfo {
	r := n.Ask(hostB, keyed(mad.ClassSM, mad.MethodGet, mad.AttrPortInfo, key))
	if r == nil {
		return nil
	}
	info := new(mad.PortInfo)
	mad.Decode(r.Data(), info)
	return info
}

func TestMKeyProtectionLevels(t *testing.T) {
	for level := range uint8(4) {
		n := madtest.New(t)
		traps := listen(n, mad.ClassSM, true)
		change(n, hostB, 0, func(p *mad.PortInfo) { p.MKey, p.MKeyProtectBits = secret, level })
		seen := readKey(n, 1)
		if (seen == nil) != (level >= 2) || seen != nil && (seen.MKey == secret) != (level == 0) {
			t.Errorf("level %d: a stranger reads %+v", level, seen)
		}
		if n.Ask(hostB, keyed(mad.ClassSM, mad.MethodSet, mad.AttrLEDInfo, 1)) != nil {
			t.Errorf("level %d: a stranger's Set was answered", level)
		}
		if own := readKey(n, secret); own.MKey != secret || own.MKeyViolations != uint16(1+level/2) {
			t.Errorf("level %d: the holder reads key %#x and %d violations", level, own.MKey, own.MKeyViolations)
		}
		n.Run(time.Hour)
		var details mad.MKeyDetails
		mad.Decode((*traps)[0].Details[:], &details)
		if len(*traps) != 1 || (*traps)[0].TrapNumber != mad.TrapBadMKey || details.MKey != 1 || details.LID != 1 {
			t.Errorf("level %d: %d traps, the first about %+v", level, len(*traps), details)
		}
	}
}

func TestMKeyLease(t *testing.T) {
	n := madtest.New(t)
	change(n, hostB, 0, func(p *mad.PortInfo) { p.MKey, p.MKeyProtectBits, p.MKeyLeasePeriod = secret, 2, 10 })
	n.Run(time.Minute)
	readKey(n, 0)
	n.Run(9 * time.Second)
	readKey(n, secret)
	n.Run(time.Minute)
	if readKey(n, 0) != nil {
		t.Fatal("the lease ran out, though the holder showed itself in time")
	}
	n.Run(9 * time.Second)
	if readKey(n, 0) != nil {
		t.Fatal("the lease ran out early")
	}
	n.Run(time.Second)
	if info := readKey(n, 0); info == nil || info.MKey != secret {
		t.Fatalf("after the lease, a stranger reads %+v", info)
	}
}

func TestATrapRepeatsUntilItIsRepressed(t *testing.T) {
	for repress, want := range map[bool]int{true: 1, false: 6} {
		n := madtest.New(t)
		traps := listen(n, mad.ClassSM, repress)
		n.Set(right, mad.ClassSM, mad.AttrSwitchInfo, 0, &mad.SwitchInfo{LinearFDBTop: 4, PortStateChange: true})
		var before, after mad.SwitchInfo
		n.Get(right, mad.ClassSM, mad.AttrSwitchInfo, 0, &before)
		n.B.Cable().SetCut(true)
		n.Run(time.Hour)
		n.Get(right, mad.ClassSM, mad.AttrSwitchInfo, 0, &after)
		if before.PortStateChange || !after.PortStateChange {
			t.Errorf("PortStateChange went from %v to %v", before.PortStateChange, after.PortStateChange)
		}
		if got := *traps; len(got) != want || got[0].TrapNumber != mad.TrapLinkStateChange || got[0].IssuerLID != right || n.Env.Clock.Next() != clock.Never {
			t.Errorf("repress %v: %+v", repress, got)
		}
	}
}

func TestLocalChangesAndBadPKeysAreReported(t *testing.T) {
	n := madtest.New(t)
	traps := listen(n, mad.ClassSM, true)
	madport.Of(n.B).SetCapability(mad.CapIsSM, true)
	n.Leave()
	agent.Of(n.B.Node).SetDescription("renamed")
	n.B.SetPKeys(0, []wire.PKey{0x8001})
	for _, enforce := range []bool{false, false, true} {
		n.Right.Ports[4].EnforceOutbound = enforce
		n.Right.Ports[4].SetPKeys(0, []wire.PKey{0x8001})
		n.Ask(hostB, mad.New(mad.ClassPerformance, mad.MethodGet, mad.AttrClassPortInfo, 0))
	}
	var numbers []uint16
	for _, notice := range *traps {
		numbers = append(numbers, notice.TrapNumber)
	}
	if want := []uint16{144, 144, 257, 259}; !slices.Equal(numbers, want) {
		t.Fatalf("traps %v, want %v", numbers, want)
	}
}

func TestBaseboard(t *testing.T) {
	n := madtest.New(t)
	traps := listen(n, mad.ClassBaseboard, true)
	n.Set(right, mad.ClassBaseboard, mad.AttrClassPortInfo, 0, &mad.ClassPortInfo{Trap: mad.Destination{LID: 1, PKey: wire.DefaultPKey}})
	n.Set(right, mad.ClassBaseboard, mad.AttrBKeyInfo, 0, &mad.BKeyInfo{BKey: secret, Protect: true, LeasePeriod: 5})
	fan := mad.Sensor{Kind: mad.SensorFan, Number: 2, Failed: true}
	agent.Of(&n.Right.Base).SetSensor(fan)
	n.Leave()
	if n.Ask(right, keyed(mad.ClassBaseboard, mad.MethodGet, mad.AttrSensors, secret)) == nil {
		t.Fatal("the holder of the B_Key gets no answer")
	}
	if len(*traps) != 1 || (*traps)[0].TrapNumber != mad.TrapSensorChange {
		t.Errorf("a failed fan: %+v", *traps)
	}
	n.Set(left, mad.ClassBaseboard, mad.AttrBKeyInfo, 0, &mad.BKeyInfo{BKey: secret, Protect: true, LeasePeriod: 5})
	for _, lid := range []wire.LID{left, right} {
		if n.Ask(lid, keyed(mad.ClassBaseboard, mad.MethodGet, mad.AttrSensors, 1)) != nil {
			t.Fatal("a stranger gets an answer")
		}
	}
	if len(*traps) != 2 || (*traps)[1].TrapNumber != mad.TrapBadBKey {
		t.Errorf("a wrong key: %+v", *traps)
	}
	n.Run(5 * time.Second)
	var info mad.BKeyInfo
	n.Get(left, mad.ClassBaseboard, mad.AttrBKeyInfo, 0, &info)
	if info != (mad.BKeyInfo{BKey: secret, LeasePeriod: 5, Violations: 1}) {
		t.Errorf("after the lease: %+v", info)
	}
	var sensors mad.Sensors
	mad.Decode(n.Ask(right, keyed(mad.ClassBaseboard, mad.MethodGet, mad.AttrSensors, secret)).Data(), &sensors)
	if !slices.Contains(sensors.List(), fan) || slices.Contains(agent.Of(&n.Left.Base).Sensors(), fan) {
		t.Errorf("the fan should have failed on one switch only: %+v", sensors.List())
	}
}
