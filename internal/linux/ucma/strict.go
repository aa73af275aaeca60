//go:build linux

package ucma

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// commandsWithStacks are those that a finding can point to.
var commandsWithStacks = []uint32{
	abi.RDMA_USER_CM_CMD_BIND_IP, abi.RDMA_USER_CM_CMD_BIND, abi.RDMA_USER_CM_CMD_RESOLVE_IP, abi.RDMA_USER_CM_CMD_RESOLVE_ADDR,
	abi.RDMA_USER_CM_CMD_LISTEN, abi.RDMA_USER_CM_CMD_CONNECT,
}

func (f *file) finding(kind *finding.Kind, at *finding.Stack, port uint16, format string, args ...any) finding.Finding {
	return finding.Finding{
		Kind: kind, Place: f.host.CM.Ports[0].Place(), Object: fmt.Sprintf("rdma_cm port %d", port), At: at, Cause: fmt.Sprintf(format, args...),
	}
}

func (d *device) report(kind why.Kind, f finding.Finding) { d.host.CM.Ports[0].Env.ReportAs(kind, f) }

// firstOpenPort is the lowest that Linux lets any user bind.
const firstOpenPort = 1024

// checkPort refuses a privileged port to a process that lacks the right. A strict fabric also reports one that has it.
func (f *file) checkPort(r *request, a cma.Addr) error {
	port := a.LocalPort()
	switch {
	case port == 0 || port >= firstOpenPort:
	case !f.process.Capable(unix.CAP_NET_BIND_SERVICE):
		f.report(why.Refusal, f.finding(finding.PrivilegedPort, r.stack, port,
			"binding rdma_cm port %d failed with EACCES: ports below %d need CAP_NET_BIND_SERVICE", port, firstOpenPort))
		return unix.EACCES
	case f.strict:
		f.report(why.Warning, f.finding(finding.PrivilegedPort, r.stack, port,
			"rdma_cm port %d is below %d, and could be bound only because the program has CAP_NET_BIND_SERVICE", port, firstOpenPort))
	}
	return nil
}

// reportLateListener is for a listen that a request has waited for.
func (e *endpoint) reportLateListener(r *request) {
	if f := e.file; f.strict {
		f.report(why.Warning, f.finding(finding.ConnectBeforeListen, r.stack, e.id.Src.Port,
			"a request for port %d came before rdma_listen; softib let it wait, because the server was still at work", e.id.Src.Port))
	}
}

// rejections holds, by service, the requests of one process that found no listener. A sound program
// tries again, so they become findings only if the process ends with no answer from that service.
type rejections map[uint64]finding.Finding

// maxRejections bounds those that are kept for a process.
const maxRejections = 1024

// noteAnswer follows the answers to the endpoint's own request, in a strict fabric.
func (e *endpoint) noteAnswer(event *cma.Event) {
	if e.connected == nil {
		return
	}
	f, cause, service := e.file, &event.Cause, e.id.Conn.ServiceID
	noListener := cause.Kind == ibcm.Rejected && cause.Reason == mad.RejectInvalidServiceID ||
		cause.Kind == ibcm.Resolved && cause.Status == mad.SIDRUnsupported
	if !noListener {
		delete(f.rejected[f.process], service)
		return
	}
	if f.rejected[f.process] == nil {
		f.rejected[f.process] = rejections{}
		d, p := f.device, f.process
		p.AtEnd(func() { d.fabric.Do(func() { d.reportRejections(p) }) })
	}
	if list, to := f.rejected[f.process], e.id.Dst; len(list) < maxRejections {
		list[service] = f.finding(finding.ConnectBeforeListen, e.connected, to.Port,
			"the request for port %d of %v was rejected because nothing listened there, and the program never got through", to.Port, to.IP)
	}
}

func (d *device) reportRejections(p *supervisor.Process) {
	for _, service := range slices.Sorted(maps.Keys(d.rejected[p])) {
		d.report(why.Warning, d.rejected[p][service])
	}
	delete(d.rejected, p)
}
