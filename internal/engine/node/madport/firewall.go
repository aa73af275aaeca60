package madport

import (
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// ErrFirewall is the cause of each refusal by Screen.
var ErrFirewall = errors.New("this host belongs to a tenant, so its programs may read the fabric but not change it")

// Screen is the firewall for a MAD that a program wants to send from a port whose Firewall is
// set. It lets through queries, and changes to the port's own counters, groups and services.
// It clears the key of a request to the subnet administrator, which is then not trusted.
func Screen(p *node.Port, to *Address, m mad.MAD) error {
	allowed := true
	switch class := m.Class(); {
	case class == mad.ClassSA:
		if allowed = len(m) >= mad.SAHeaderSize && changesOnlyOwnRecords(p, m); allowed {
			m.SetSMKey(0)
		}
	case m.Method() == mad.MethodGet:
	case class == mad.ClassPerformance:
		allowed = p.Trunk() == p && p.HasLID(to.LID) && !to.Global
	case class.IsSM(), class == mad.ClassBaseboard, class == mad.ClassCongestion, class == mad.ClassManagers:
		allowed = false
	}
	if !allowed {
		return fmt.Errorf("%w (class %#02x, method %#02x, attribute %#04x)", ErrFirewall, uint8(m.Class()), uint8(m.Method()), uint16(m.Attr()))
	}
	return nil
}

func changesOnlyOwnRecords(p *node.Port, m mad.MAD) bool {
	switch m.Method() {
	case mad.MethodGet, mad.MethodGetTable, mad.MethodGetTraceTable, mad.MethodGetMulti, mad.MethodReportResp:
		return true
	case mad.MethodSet, mad.MethodDelete:
	default:
		return false
	}
	switch m.Attr() {
	case mad.AttrInformInfo:
		return true
	case mad.AttrMCMemberRecord:
		var r mad.MCMemberRecord
		mad.Decode(m.Data(), &r)
		return p.IndexOfGID(r.PortGID) >= 0
	case mad.AttrServiceRecord:
		var r mad.ServiceRecord
		mad.Decode(m.Data(), &r)
		return m.ComponentMask()&mad.ServiceGID != 0 && p.IndexOfGID(r.GID) >= 0
	}
	return false
}
