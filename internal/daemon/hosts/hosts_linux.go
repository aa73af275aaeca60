package hosts

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/isolate"
	"github.com/softib/softib/internal/linux/nldev"
	"github.com/softib/softib/internal/linux/ports"
	"github.com/softib/softib/internal/linux/sockets"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/sysfs"
	"github.com/softib/softib/internal/linux/uverbs"
	"github.com/softib/softib/internal/linux/vfs"
	"github.com/softib/softib/topology"
)

// A Host is a machine on which a program has been started. The others cost nothing.
type Host struct {
	// defaults are the settings that its programs get, unless they have their own.
	defaults []string
	topology.Host
	// Root holds the files and devices that the host has beyond this machine's own.
	Root vfs.Overlay
	// Devices are its adapters' parts of Root, in the order of Adapters.
	Devices []*sysfs.Device
	system  *supervisor.Host
	// network, unless nil, is where its programs run.
	network *supervisor.Network
	// isolated has its IPoIB interfaces, if it has any.
	isolated *isolate.Host
	sockets  *sockets.Server
	netlink  nldev.Host
	// ports is nil if it has a network of its own.
	ports    *ports.Host
	adapters []*adapter.Adapter
	loads    loadCounts
	drivers  []driver
}

// A Service has the hosts in use and the programs on them.
type Service struct {
	*service.Env
	Supervisor *supervisor.Supervisor
	// Networks has the hosts' own networks if they are isolated. It is set before the first program starts.
	Networks *isolate.System

	endPrograms func() error
	warnings    *warningLog
	ports       *ports.Table
	// commands is the path of CommandsDir.
	commands   string
	strictness uverbs.Strictness
	nameIndex  atomic.Pointer[nameIndex]

	mu       sync.Mutex
	hosts    map[string]*Host
	programs map[int]launch
	// watching is set while the watchdog runs.
	watching bool
}

// Start starts the supervisor, whose helper process can then come up while the subnet does.
func Start(env *service.Env) (*Service, error) {
	svc := &Service{Env: env, hosts: map[string]*Host{}, programs: map[int]launch{}}
	if env.Isolate {
		env.Find.Hosts = func() []topology.Host { return isolate.Hosts(env.Fabric.Hosts()) }
	}
	var err error
	if svc.ports, err = ports.New(&locator{svc: svc}); err != nil {
		return nil, err
	}
	sup, err := supervisor.New(supervisor.Config{Dir: env.Dir, Names: svc.hostNames, Networks: env.Isolate, WithFabric: env.Fabric.Do, Strict: env.Fabric.Strict})
	if err != nil {
		svc.ports.Close()
		return nil, err
	}
	svc.Supervisor, svc.endPrograms, svc.warnings = sup, sync.OnceValue(sup.Close), newWarningLog(env.Log)
	if svc.commands, err = makeCommandsDir(sup.Scratch()); err != nil {
		return nil, errors.Join(err, svc.Close())
	}
	env.Fabric.Do(func() {
		env.Fabric.OnAdd = append(env.Fabric.OnAdd, func(topology.Host) { sup.NamesChanged() })
	})
	return svc, nil
}

// EndPrograms kills the programs on all hosts. It may be called more than once.
func (svc *Service) EndPrograms() error { return svc.endPrograms() }

// NoticeExits implements findings.Programs.
func (svc *Service) NoticeExits() { svc.Supervisor.NoticeExits() }

// Close ends the programs, and then writes their last warnings.
func (svc *Service) Close() error {
	defer svc.warnings.close()
	defer svc.ports.Close()
	return svc.EndPrograms()
}

func (svc *Service) hostNames() []supervisor.Name {
	names := svc.lanNames()
	hosts := svc.Find.Hosts()
	standIns, aliases := plan.StandInsOf(hosts), plan.AliasesOf(hosts)
	for _, h := range hosts {
		if standIns[h.Name] == "" {
			names = append(names, supervisor.Name{Name: h.Name, Addr: h.Address})
		}
		if alias := aliases[h.Name]; alias != "" {
			names = append(names, supervisor.Name{Name: alias, Addr: h.Address})
		}
	}
	return names
}

// Open returns the host that name stands for, equipping it if this is its first use.
func (svc *Service) Open(name string) (*Host, error) {
	described, err := svc.FindMachine(name)
	if err != nil {
		return nil, err
	}
	svc.mu.Lock()
	defer svc.mu.Unlock()
	if h := svc.hosts[described.Name]; h != nil && h.Address == described.Address {
		return h, nil
	}
	h := &Host{Host: described, Root: vfs.Overlay{}}
	for i, index := range h.Adapters {
		h.Devices = append(h.Devices, sysfs.Mount(h.Root, svc.Fabric, svc.Find.Node(index), i))
	}
	if err := svc.equip(h); err != nil {
		return nil, fmt.Errorf("%s: %w", h.Name, err)
	}
	h.system = svc.Supervisor.NewHost(svc.hostname(h.Name), h.Root)
	h.system.ExplainTo(svc.explainer(h))
	h.watchMiddleware()
	h.system.Join(h.network)
	h.serveSockets(svc)
	svc.hosts[h.Name] = h
	return h, nil
}

// Run starts a program on a host. The caller waits for it, and then calls forget, which takes it off the list of programs.
func (svc *Service) Run(h *Host, command supervisor.Command) (program *supervisor.Program, forget func(), err error) {
	command.Env = withSettings(command.Env, control.DirVariable+"="+svc.Dir, HostVariable+"="+h.Name)
	command.Env = h.withMiddlewareSettings(withMissing(command.Env, h.defaults...), command.Args)
	command.Env = svc.withSSH(command.Env)
	svc.awaitServers(h.Name, command.Args)
	if program, err = h.start(command); err != nil {
		return nil, nil, err
	}
	return program, svc.track(ProgramInfo{h.Name, program.Pid(), hideKeys(command.Args, plan.SecretKeys(&svc.Topology.Sections))}), nil
}

// track lists a program until forget is called.
func (svc *Service) track(p ProgramInfo) (forget func()) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	svc.programs[p.PID] = launch{p, time.Now()}
	svc.startWatchdog()
	return func() {
		svc.ports.Sweep()
		svc.mu.Lock()
		defer svc.mu.Unlock()
		delete(svc.programs, p.PID)
	}
}

// Programs lists the programs that run in this part.
func (svc *Service) Programs() []ProgramInfo {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	list := []ProgramInfo{}
	for _, pid := range slices.Sorted(maps.Keys(svc.programs)) {
		list = append(list, svc.programs[pid].ProgramInfo)
	}
	return list
}

// withSettings returns env with each NAME=VALUE setting in place of any of that name.
func withSettings(env []string, settings ...string) []string {
	for _, setting := range settings {
		prefix := setting[:strings.IndexByte(setting, '=')+1]
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, prefix) }), setting)
	}
	return env
}

// withMissing returns env with each NAME=VALUE setting whose name it lacks.
func withMissing(env []string, settings ...string) []string {
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		if !slices.ContainsFunc(env, func(own string) bool { return strings.HasPrefix(own, name+"=") }) {
			env = append(env, setting)
		}
	}
	return env
}
