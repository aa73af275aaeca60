//go:build linux

package sockets

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/ulp/rds"
)

// maxNotices is how many may be unread before no more operations are taken that would add one.
const maxNotices = 1 << 16

// A notice is struct rds_rdma_notify.
type notice struct {
	token     uint64
	status, _ int32
}

// news is all that makes an RDS socket readable. It is the socket's rds.Owner.
type news struct {
	descriptor *supervisor.Descriptor

	mu        sync.Mutex
	datagrams bool
	notices   []notice
	// awaited has a bit for the ports that sends have found congested, and freed for those of them that no longer are.
	awaited, freed uint64
	alarm          time.Time // of the next retry
}

func (n *news) change(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
	n.descriptor.SetReady(n.datagrams || len(n.notices) > 0 || n.freed != 0)
}

// Readable implements rds.Owner.
func (n *news) Readable(is bool) { n.change(func() { n.datagrams = is }) }

// Room implements rds.Owner.
func (n *news) Room() { n.descriptor.Retry() }

// Uncongested implements rds.Owner.
func (n *news) Uncongested(ports uint64) {
	n.change(func() { n.awaited, n.freed = n.awaited&^ports, n.freed|n.awaited&ports })
}

func (n *news) monitor(port uint16) { n.change(func() { n.awaited |= 1 << (port % 64) }) }

func (n *news) full() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.notices) >= maxNotices
}

// report adds the outcome of an operation.
func (n *news) report(token uint64, err error) {
	const success, remoteError, cancelled, dropped, otherError = 0, 1, 2, 3, 4
	status := int32(otherError)
	switch {
	case err == nil:
		status = success
	case errors.Is(err, rds.ErrRefused):
		status = remoteError
	case errors.Is(err, unix.ECANCELED):
		status = cancelled
	case errors.Is(err, rds.ErrDropped):
		status = dropped
	}
	n.change(func() { n.notices = append(n.notices, notice{token: token, status: status}) })
}

// take returns the control messages that come before any datagram, or nil. They are as many as fit in room, and at least one.
func (n *news) take(room int) (control []byte) {
	n.mu.Lock()
	none := len(n.notices) == 0 && n.freed == 0
	if n.mu.Unlock(); none {
		return nil
	}
	n.change(func() {
		for len(n.notices) > 0 && (control == nil || len(control)+unix.CmsgSpace(len(abi.Bytes(&n.notices[0]))) <= room) {
			control, n.notices = appendControl(control, controlStatus, abi.Bytes(&n.notices[0])), n.notices[1:]
		}
		if control == nil && n.freed != 0 {
			control = appendControl(nil, controlUncongested, abi.Bytes(&n.freed))
			n.freed = 0
		}
	})
	return control
}

// retryAt has parked calls tried again by a time.
func (n *news) retryAt(at time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if at.Before(n.alarm) || !time.Now().Before(n.alarm) {
		n.alarm = at
		time.AfterFunc(time.Until(at), n.descriptor.Retry)
	}
}
