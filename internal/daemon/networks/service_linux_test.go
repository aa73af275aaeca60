package networks

import (
	"testing"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/ops"
)

func TestWithoutIsolationEachRouteSaysWhy(t *testing.T) {
	env := servicetest.Env(t, "")
	svc, err := Start(env, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer svc.Close()
	env.API.Provide(svc)
	for _, code := range []string{
		servicetest.Refused(t, env.API, ops.ListVNICs, api.None{}, "not isolated"),
		servicetest.Refused(t, env.API, ListGateways, api.None{}, "not isolated"),
		servicetest.Refused(t, env.API, ops.AddVNIC, ops.VNIC{Host: "node1", Name: "eth0"}, "not isolated"),
	} {
		if code != ops.CodeNotIsolated {
			t.Errorf("the code is %q", code)
		}
	}
	servicetest.Refused(t, env.API, ops.AddVNIC, ops.VNIC{Host: "node1", Name: "eth0", VLAN: 4095}, "from 0 to 4094")
}
