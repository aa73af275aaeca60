package opensm

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// groupFlags are the flags of a multicast group in partitions.conf. The group exists once in each scope.
type groupFlags struct {
	plan.GroupSettings
	scopes []uint8
}

// groupFlagNames are in the order in which OpenSM tries an abbreviation. Case matters.
var groupFlagNames = []string{"mtu", "rate", "scope", "Q_Key", "TClass", "sl", "FlowLabel"}

// The values of a group that gives none.
const (
	defaultMTU                 = 2048
	defaultRate  ib.StaticRate = 3 // 10 Gb/s
	defaultScope               = 2 // link-local
)

// broadcastMGID is that of IPoIB. A manager fills in the scope and the P_Key.
var broadcastMGID = netip.MustParseAddr("ff12:401b::ffff:ffff")

// A groupID is the same for two groups of a partition that would get the same MGID.
type groupID struct {
	mgid  netip.Addr
	scope uint8
}

func (p *partitionsReader) setGroupFlag(g *groupFlags, key, value string) (err error) {
	var skipped error
	switch complete(key, groupFlagNames...) {
	case "mtu":
		g.MTU, err = parseMTUCode(value)
	case "rate":
		g.Rate, err = parseRateCode(value)
	case "scope":
		skipped = number(plan.MaxScope, func(n uint8) {
			if n != 0 && !slices.Contains(g.scopes, n) {
				g.scopes = append(slices.Clip(g.scopes), n)
			}
		})(value)
	case "Q_Key":
		skipped = store(plan.MaxQKey, &g.QKey)(value)
	case "TClass":
		skipped = store(math.MaxUint8, &g.TrafficClass)(value)
	case "sl":
		skipped = store(plan.MaxSL, &g.SL)(value)
	case "FlowLabel":
		skipped = store(plan.MaxFlowLabel, &g.FlowLabel)(value)
	default:
		p.Warn(p.line, "the flag %s is skipped, as by OpenSM", textfile.Quote(key))
	}
	if skipped != nil {
		p.Warn(p.line, "%s is skipped: %v", key, skipped)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// newGroups returns a group in each scope in which the partition does not have it yet.
func (q *partition) newGroups(mgid netip.Addr, flags groupFlags) (groups []plan.Group) {
	scopes := slices.Sorted(slices.Values(flags.scopes))
	if scopes == nil {
		scopes = []uint8{0}
	}
	for _, scope := range scopes {
		if id := (groupID{mgid, cmp.Or(scope, defaultScope)}); !q.groups[id] {
			q.groups[id], flags.Scope = true, scope
			groups = append(groups, plan.Group{MGID: mgid, GroupSettings: flags.GroupSettings})
		}
	}
	return groups
}

// addBroadcast creates the IPoIB broadcast group. The first definition that asks for it decides its values.
func (p *partitionsReader) addBroadcast() {
	d := p.open
	groups := d.newGroups(broadcastMGID, d.flags)
	if !d.IPoIB && len(groups) > 0 {
		d.IPoIB, d.GroupSettings, groups = true, groups[0].GroupSettings, groups[1:]
	}
	d.Groups = append(d.Groups, groups...)
}

// setPathSL gives the partition's paths the SL of its latest definition. In a plan.Partition that
// is also the SL of the broadcast group, so a group with another SL is listed on its own.
func (p *partitionsReader) setPathSL(sl uint8) {
	d := p.open
	listed := slices.ContainsFunc(d.Groups, func(g plan.Group) bool { return g.MGID == broadcastMGID && g.Scope == d.Scope })
	if d.IPoIB && d.SL != sl && !listed {
		d.Groups = append(d.Groups, plan.Group{MGID: broadcastMGID, GroupSettings: d.GroupSettings})
	}
	if d.SL != 0 && d.SL != sl {
		p.Warn(p.line, "this definition changes the SL of the partition's paths from %d to %d, as in OpenSM", d.SL, sl)
	}
	d.SL = sl
}

// readGroup reads "mgid=ff12::1, flag=value". The group starts with the flags of its definition, except TClass.
func (p *partitionsReader) readGroup(mgid string, items []string) error {
	d := p.open
	addr, err := netip.ParseAddr(mgid)
	gid := addr.As16()
	if err != nil || !addr.Is6() || gid[0] != 0xff {
		p.Warn(p.line, "the group is skipped, as by OpenSM: %s is not a multicast GID, such as ff12:401b::1", textfile.Quote(mgid))
		return nil
	}
	flags := d.flags
	flags.TrafficClass = 0
	for _, item := range items {
		key, value, _ := cutSetting(item)
		if err := p.setGroupFlag(&flags, key, value); err != nil {
			return err
		}
	}
	if problem := d.checkIPGroup(&gid, flags); problem != "" {
		p.Warn(p.line, "the group is skipped, as by OpenSM: %s", problem)
		return nil
	}
	gid[1] = gid[1]&0xf0 | defaultScope // only the flag sets the scope
	d.Groups = append(d.Groups, d.newGroups(netip.AddrFrom16(gid), flags)...)
	return nil
}

// checkIPGroup says why an IPv4 or IPv6 group does not suit the definition, or returns "". It
// clears the P_Key in such a group's GID.
func (d *definition) checkIPGroup(gid *[16]byte, flags groupFlags) string {
	const ipv4, ipv6, fullMember = 0x401b, 0x601b, 0x8000
	if signature := binary.BigEndian.Uint16(gid[2:]); signature != ipv4 && signature != ipv6 {
		return ""
	}
	key := ib.PKey(binary.BigEndian.Uint16(gid[4:]))
	gid[4], gid[5] = 0, 0
	switch {
	case key != 0 && key != d.PKey|fullMember && (key != math.MaxUint16 || netip.AddrFrom16(*gid) != broadcastMGID):
		return fmt.Sprintf("the P_Key in an IP group's GID must be 0 or %v", d.PKey|fullMember)
	case cmp.Or(flags.MTU, defaultMTU) != cmp.Or(d.flags.MTU, defaultMTU), cmp.Or(flags.Rate, defaultRate) != cmp.Or(d.flags.Rate, defaultRate):
		return "an IP group must have the mtu and rate of its partition"
	}
	return ""
}
