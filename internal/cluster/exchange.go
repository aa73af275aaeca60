package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// exchangeTimeout leaves a program on a busy machine the time to answer.
const exchangeTimeout = 5 * time.Second

var errNoAnswer = errors.New("there was no answer in " + exchangeTimeout.String())

// exchange sends a request from an end port, and returns its response. It gives up the lock meanwhile.
func (c *Cluster) exchange(ctx context.Context, from *node.Port, to madport.Address, request mad.MAD) (response mad.MAD, err error) {
	client, _ := madport.Of(from).Register(madport.Registration{}) // a pure client is never refused
	defer client.Close()
	var done fabric.Signal
	call := madport.Call{To: to, MAD: request, Timeout: exchangeTimeout, Done: func(_ *madport.Call, m *madport.Message) {
		if m != nil {
			response = slices.Clone(m.MAD)
		}
		done.Wake()
	}}
	for err = client.Start(&call); err == nil && call.UnderWay(); {
		err = c.Wait(ctx, &done, clock.Never)
	}
	switch {
	case err != nil:
		return nil, err
	case response == nil:
		return nil, errNoAnswer
	}
	return response, response.Status().Err()
}

// PathLevels asks the subnet administrator, whoever that is, for the service level from an
// end port to each LID that it may reach. It gives up the lock meanwhile.
func (c *Cluster) PathLevels(ctx context.Context, from *node.Port, visit func(wire.LID, wire.SL)) error {
	request := mad.New(mad.ClassSA, mad.MethodGetTable, mad.AttrPathRecord, 0)
	record := mad.PathRecord{SGID: from.GID(0), SLID: from.LID}
	const mostPaths = 127
	record.NumbPath = mostPaths
	request.SetComponentMask(mad.PathSGID | mad.PathSLID | mad.PathNumbPath)
	mad.Encode(request.Data(), &record)
	response, err := c.exchange(ctx, from, madport.Of(from).Manager(), request)
	if err != nil {
		return err
	}
	for rest, stride := response.Data(), response.RecordStride(); stride > 0 && len(rest) >= stride; rest = rest[stride:] {
		mad.Decode(rest, &record)
		visit(record.DLID, record.SL)
	}
	return nil
}
