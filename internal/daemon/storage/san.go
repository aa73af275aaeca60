package storage

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/gateway/fc"
)

// The routes for the Fibre Channel SAN.
var (
	SANStatus   = api.View("san", "Describe the Fibre Channel SAN", api.AnyPart, (*Service).sanStatus)
	SetSANCable = api.Action("san/link", "Pull or plug a Fibre Channel cable", api.AnyPart, (*Service).setSANCable)
)

// SANInfo describes the SAN.
type SANInfo struct {
	Cables []SANCable `json:"cables"`
	Logins []SANLogin `json:"logins"`
}

// A SANCable is a cable to the switch. A request to set some gives DEVICE[:PORT] and Up.
type SANCable struct {
	Name   string `json:"name"`
	Up     bool   `json:"up"`
	Frames uint64 `json:"frames"`
}

// A SANLogin is a port that is logged in to the switch.
type SANLogin struct {
	Owner   string `json:"owner"`
	Cable   string `json:"cable"`
	Address string `json:"address"`
	WWPN    string `json:"wwpn"`
	WWNN    string `json:"wwnn"`
}

func (svc *Service) san() (*fc.SAN, error) {
	if san := svc.targets.SAN; san != nil {
		return san, nil
	}
	if gateways := svc.Topology.Storage.FibreChannel.Gateways; len(gateways) > 0 {
		return nil, api.NotHere(fmt.Errorf("the SAN is in the part that has %s", gateways[0].Name))
	}
	return nil, errors.New(`the fabric has no SAN: add "fibre-channel" to the storage section of its file`)
}

func (svc *Service) sanStatus(context.Context, api.None) (SANInfo, error) {
	info := SANInfo{Logins: []SANLogin{}}
	san, err := svc.san()
	if err != nil {
		return info, err
	}
	for _, c := range san.Cables() {
		info.Cables = append(info.Cables, SANCable{c.Name, c.Up(), c.Frames()})
	}
	for _, l := range san.Logins() {
		info.Logins = append(info.Logins, SANLogin{l.Owner, l.Cable, fmt.Sprintf("%06x", l.Address), l.Port.String(), l.Node.String()})
	}
	return info, nil
}

func (svc *Service) setSANCable(_ context.Context, r SANCable) (changed []SANCable, _ error) {
	san, err := svc.san()
	if err != nil {
		return nil, err
	}
	for _, c := range san.Cables() {
		if c.Name == r.Name || strings.HasPrefix(c.Name, r.Name+":") {
			c.Set(r.Up)
			changed = append(changed, SANCable{c.Name, c.Up(), c.Frames()})
		}
	}
	if changed == nil {
		return nil, fmt.Errorf(`the SAN has no cable %q; "softib san status" lists them`, r.Name)
	}
	return changed, nil
}
