package captures

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/lookup"
)

// record returns the packets at node1 while its port is brought up again.
func record(t *testing.T, req Request) (packets [][]byte) {
	env := servicetest.Env(t, "version: 1\nleaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 1}\nkeys: {m-key: 0x6b65796b65796b65}")
	env.API.Provide(New(env, nil))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	req.At = []string{"node1"}
	reader, stream, err := Start(ctx, servicetest.Serve(t, env), req)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()

	port := servicetest.Port(t, env, "node1")
	for _, cut := range []bool{true, false} {
		env.Fabric.Do(func() { port.Cable().SetCut(cut) })
		if err := env.Cluster.Settle(ctx); err != nil {
			t.Fatal(err)
		}
	}
	for stop(); ; {
		p, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return packets
		} else if err != nil {
			t.Fatal(err)
		}
		packets = append(packets, slices.Clone(p.Data))
	}
}

func TestKeysAreHiddenUnlessAskedFor(t *testing.T) {
	for _, show := range []bool{false, true} {
		packets := record(t, Request{Filter: "attr=PortInfo", ShowKeys: show})
		if len(packets) == 0 || bytes.Contains(slices.Concat(packets...), []byte("keykeyke")) != show {
			t.Errorf("with ShowKeys %t, %d packets say the opposite", show, len(packets))
		}
		if slices.ContainsFunc(packets, func(p []byte) bool { return !wire.CheckCRCs(p) }) {
			t.Errorf("with ShowKeys %t, a packet has a wrong CRC", show)
		}
	}
}

func TestAMistakeIsRefusedBeforeTheStreamStarts(t *testing.T) {
	env := servicetest.Env(t, "")
	env.API.Provide(New(env, nil))
	client, at := servicetest.Serve(t, env), lookup.Selection{At: []string{"node1"}}
	for want, req := range map[string]Request{
		"name a node": {}, "colour": {Selection: at, Filter: "colour=red"}, "snap_len must be": {Selection: at, SnapLen: -1},
	} {
		if _, _, err := Start(t.Context(), client, req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", req, err, want)
		}
	}
}
