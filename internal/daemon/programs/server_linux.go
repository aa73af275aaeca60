package programs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/linux/supervisor"
)

// The exec route takes over its connection. After the response's header the client sends
// one byte that carries its standard and extra files, or for a host in another part a frame with
// its terminal's size. Then frames go both ways. The fabric's first says whether the program
// started, and its last how it ended. If the connection ends first, the program is killed.
var (
	execRoute = api.NewStream("exec", "Run a program on a host", api.Privileged, "application/json", (*Service).serveExec)
	// execHere is how one part passes the request on to the part that has the host.
	execHere = api.NewStream("exec/own", "", api.BetweenParts, "application/json", (*Service).serveHere)
)

const (
	passingFiles  = "softib-files"
	passingData   = "softib-data"
	standardFiles = 3
)

// A frame has one of its groups of fields set.
type frame struct {
	Error  *StartError    `json:"error,omitempty"`
	Exit   *Exit          `json:"exit,omitempty"`
	Signal syscall.Signal `json:"signal,omitempty"`
	Size   *pty.Winsize   `json:"size,omitempty"`

	// Data is for the standard file with the number File. End is the end of the input, and
	// Taken asks for more.
	File  int    `json:"file,omitempty"`
	Data  []byte `json:"data,omitempty"`
	End   bool   `json:"end,omitempty"`
	Taken bool   `json:"taken,omitempty"`
}

// A frameConn is read by one goroutine, and written by any.
type frameConn struct {
	net.Conn
	in *json.Decoder
}

// send leaves it to the reader to notice that the connection has ended. A frame is one Write.
func (c *frameConn) send(f frame) { _ = json.NewEncoder(c.Conn).Encode(f) }

func (c *frameConn) receive() (f frame, ok bool) {
	err := c.in.Decode(&f)
	return f, err == nil
}

func (svc *Service) serveExec(ctx context.Context, req Request, w http.ResponseWriter) error {
	if len(req.Args) == 0 {
		return errors.New("no program was named")
	}
	if len(req.Extra) > supervisor.MaxExtra {
		return fmt.Errorf("%d open files are more than the limit of %d that a program can inherit; close some", len(req.Extra), supervisor.MaxExtra)
	}
	if slices.ContainsFunc(req.Extra, func(fd int) bool { return fd < standardFiles || fd >= FirstDeviceDescriptor }) {
		return fmt.Errorf("an extra descriptor must be from %d to %d", standardFiles, FirstDeviceDescriptor-1)
	}
	if owner, err := svc.ownerOf(ctx, req.Host); err != nil {
		return err
	} else if owner != nil {
		return forwardExec(ctx, owner, req, w)
	}
	return svc.serveHere(ctx, req, w)
}

// findMachine returns the part that knows a machine. One that has only Ethernet, such as "lan", is known to one part alone.
var findMachine = api.Internal("exec/machine", api.AnyPart, func(svc *Service, _ context.Context, name string) (int, error) {
	_, err := svc.hosts.FindMachine(name)
	return svc.Place.Mesh.Part, err
})

// ownerOf returns a client of the part that has a host or another machine, or nil if that is this one.
func (svc *Service) ownerOf(ctx context.Context, name string) (*api.Client, error) {
	if _, err := svc.Find.Host(name); err == nil || !svc.InParts {
		return svc.API.Owner(name)
	}
	part, err := findMachine.Call(ctx, svc.API, name)
	if err != nil || part == svc.Place.Mesh.Part {
		return nil, err
	}
	return svc.peers.Client(part), nil
}

func (svc *Service) serveHere(ctx context.Context, req Request, w http.ResponseWriter) error {
	h, err := svc.hosts.Open(req.Host)
	if err != nil {
		return err
	}
	_, local := ctx.Value(http.LocalAddrContextKey).(*net.UnixAddr)
	conn, err := api.SwitchProtocols(w, map[bool]string{true: passingFiles, false: passingData}[local])
	if err != nil {
		return err
	}
	defer conn.Close()
	s := session{svc: svc, host: h, frames: &frameConn{conn, json.NewDecoder(conn)}}
	var stdio []*os.File
	if local {
		stdio, err = receiveFiles(conn.(*net.UnixConn), standardFiles+len(req.Extra))
	} else {
		first, _ := s.frames.receive()
		s.relay, stdio, err = newRelay(s.frames, req.Terminal, first.Size)
	}
	if err != nil {
		s.frames.send(frame{Error: &StartError{err.Error(), statusCannotRun}})
		return nil
	}
	s.run(req, stdio)
	return nil
}

// forwardExec joins the client to the part that has the host.
func forwardExec(ctx context.Context, owner *api.Client, req Request, w http.ResponseWriter) error {
	far, err := owner.Dial(ctx)
	if err != nil {
		return err
	}
	defer far.Close()
	answers, protocol, err := execHere.Upgrade(ctx, far, req)
	if err != nil {
		return err
	}
	near, err := api.SwitchProtocols(w, protocol)
	if err != nil {
		return err
	}
	defer near.Close()
	go func() {
		_, _ = io.Copy(far, near)
		far.Close() // the client has left
	}()
	_, _ = io.Copy(near, answers) // the client sees where it broke off
	return nil
}

// A session runs one program for one client.
type session struct {
	svc    *Service
	host   *hosts.Host
	frames *frameConn
	// relay is nil if the program has its client's own files.
	relay *relay
}

// run starts the program, waits for it, and tells the client of both. It closes
// stdio, which may have the extra files after the standard ones.
func (s *session) run(req Request, stdio []*os.File) {
	command := supervisor.Command{
		Args: plainStrings(req.Args), Dir: string(req.Dir),
		Env:   plainStrings(req.Env),
		Stdin: stdio[0], Stdout: stdio[1], Stderr: stdio[2],
		Terminal: req.Terminal, Umask: &req.Umask,
		Attributes: s.attributes(req.Attributes), Extra: map[int]*os.File{},
	}
	for i, file := range stdio[standardFiles:] {
		command.Extra[req.Extra[i]] = file
	}
	program, forget, err := s.svc.hosts.Run(s.host, command)
	closeFiles(stdio)
	if err != nil {
		failed := &StartError{err.Error(), statusCannotRun}
		if errors.Is(err, fs.ErrNotExist) {
			failed.Status = statusNotFound
		}
		if s.svc.Stopping() {
			failed = &StartError{"the fabric went down before the program started", statusCannotRun}
		}
		s.relay.finish()
		s.frames.send(frame{Error: failed})
		return
	}
	s.frames.send(frame{})
	s.relay.start()

	ended, left := make(chan struct{}), make(chan struct{})
	go func() {
		s.listen(program, ended)
		close(left)
	}()
	status := program.Wait()
	close(ended)
	forget()
	s.relay.finish()
	switch {
	case !status.Signaled():
		s.frames.send(frame{Exit: &Exit{Status: status.ExitStatus()}})
	case s.svc.Stopping():
		return // the client reports that the fabric went down
	default:
		s.frames.send(frame{Exit: &Exit{Signal: status.Signal()}})
	}
	<-left // closing with input unread could reset the connection, and lose the last frames
}

func (s *session) attributes(asked *Attributes) *supervisor.Attributes {
	if asked == nil {
		return nil
	}
	a := &supervisor.Attributes{Nice: asked.Nice}
	for _, limit := range asked.Limits {
		a.Limits = append(a.Limits, unix.Rlimit{Cur: limit.Soft, Max: limit.Hard})
	}
	if s.relay == nil {
		a.CPUs = asked.CPUs
	}
	return a
}

// listen passes on the client's signals and input, and kills the program if the client hangs up.
// Once the program has ended it sends nothing, so what that left in the background goes on.
func (s *session) listen(program *supervisor.Program, ended <-chan struct{}) {
	for more := true; more; {
		var f frame
		if f, more = s.frames.receive(); !more {
			f.Signal = syscall.SIGKILL
		}
		switch {
		case isClosed(ended):
		case f.Signal != 0:
			_ = program.Signal(f.Signal) // it may have just ended
		case s.relay != nil:
			s.relay.take(f)
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func plainStrings(raw []RawString) []string {
	texts := make([]string, len(raw))
	for i, r := range raw {
		texts[i] = string(r)
	}
	return texts
}

func receiveFiles(conn *net.UnixConn, count int) ([]*os.File, error) {
	control := make([]byte, unix.CmsgSpace(count*4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	var files []*os.File
	messages, _ := unix.ParseSocketControlMessage(control[:n]) // a bad one yields too few files
	for _, m := range messages {
		fds, _ := unix.ParseUnixRights(&m)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "stdio"))
		}
	}
	if len(files) != count {
		closeFiles(files)
		return nil, errors.New("the fabric did not get the program's files; it may have too many open")
	}
	return files, nil
}

func closeFiles(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
