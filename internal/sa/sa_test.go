package sa_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/sa"
	"github.com/softib/softib/topology"
)

// start returns a locked fabric of two hosts, their ports, and a client on the first.
func start(t *testing.T) (c *cluster.Cluster, from, to *node.Port, client sa.Client) {
	plan, err := topology.Parse("test.yaml", []byte("version: 1\nleaf-spine: {leaves: 1, hosts-per-leaf: 2}\n"))
	if err == nil {
		c, err = cluster.Start(t.Context(), plan, cluster.Options{Engine: fabric.Options{Virtual: true}})
	}
	if err != nil {
		t.Fatal(err)
	}
	c.Enter()
	t.Cleanup(func() { c.Leave(); _ = c.Close() })
	from, to = c.Adapter(c.Hosts()[0].Adapters[0]).Port(1), c.Adapter(c.Hosts()[1].Adapters[0]).Port(1)
	return c, from, to, sa.NewClient(madport.Of(from), time.Second)
}

func findPath(c *cluster.Cluster, client sa.Client, q sa.PathQuery) (*mad.PathRecord, error) {
	return fabric.Await(context.Background(), c.Fabric, func(done func(*mad.PathRecord, error)) { client.FindPath(q, done) })
}

func TestPaths(t *testing.T) {
	c, from, to, client := start(t)
	if path, err := findPath(c, client, sa.PathQuery{DGID: to.GID(0)}); err != nil || path.SLID != from.LID || path.DLID != to.LID {
		t.Errorf("got %+v, %v; want a path from LID %d to %d", path, err, from.LID, to.LID)
	}
	all, err := fabric.Await(t.Context(), c.Fabric, func(done func([]*mad.PathRecord, error)) { client.AllPaths(done) })
	if err != nil || len(all) != 3 || !slices.ContainsFunc(all, func(p *mad.PathRecord) bool { return p.DLID == to.LID }) {
		t.Errorf("got %d paths, %v; want those to two hosts and a switch", len(all), err)
	}
}

func TestEachFailureHasItsError(t *testing.T) {
	c, from, to, client := start(t)
	var status mad.StatusError
	if _, err := findPath(c, client, sa.PathQuery{DGID: to.GID(0), PKey: wire.PKey(0x8005)}); !errors.As(err, &status) {
		t.Errorf("a partition that does not exist: %v", err)
	}
	c.Masters()[0].Stop()
	from.SMLID = 99
	if _, err := findPath(c, client, sa.PathQuery{DGID: to.GID(0)}); !errors.Is(err, sa.ErrNoAnswer) {
		t.Errorf("with no manager: %v", err)
	}
	from.Cable().SetCut(true)
	cancelled := client.FindPath(sa.PathQuery{DGID: to.GID(0)}, func(*mad.PathRecord, error) { t.Error("a cancelled query called back") })
	cancelled.Cancel()
	if _, err := findPath(c, client, sa.PathQuery{DGID: to.GID(0)}); !errors.Is(err, sa.ErrPortDown) {
		t.Errorf("with no cable: %v", err)
	}
}
