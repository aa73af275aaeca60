package programs

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/api"
)

// ErrFabricEnded says that a program's fabric went down while the program ran.
var ErrFabricEnded = errors.New("the fabric went down, and its programs with it")

// A Program is a program on a host, as its starter sees it.
type Program struct {
	frames *frameConn
	// relay is nil if the program was given our own files.
	relay *clientRelay
}

// Start starts a program with the given standard input, output and error, which the
// caller may then close. The context bounds only the start. If the program itself is
// at fault, the error is a *StartError.
func Start(ctx context.Context, c *api.Client, req Request, stdio [standardFiles]*os.File) (*Program, error) {
	conn, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	p := &Program{frames: &frameConn{Conn: conn}}
	if err := p.start(ctx, req, stdio); err != nil {
		p.close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, err
	}
	return p, nil
}

func (p *Program) start(ctx context.Context, req Request, stdio [standardFiles]*os.File) error {
	reader, protocol, err := execRoute.Upgrade(ctx, p.frames.Conn, req)
	if errors.Is(err, api.ErrNoAnswer) {
		return ErrFabricEnded
	}
	if err != nil {
		return err
	}
	if protocol == passingFiles {
		rights := unix.UnixRights(append([]int{int(stdio[0].Fd()), int(stdio[1].Fd()), int(stdio[2].Fd())}, req.Extra...)...)
		_, _, err = p.frames.Conn.(*net.UnixConn).WriteMsgUnix([]byte{0}, rights, nil)
		runtime.KeepAlive(stdio)
	} else if p.relay, err = newClientRelay(stdio, req.Terminal); err == nil {
		p.frames.send(frame{Size: p.relay.size()})
	}
	if err != nil {
		return err
	}
	p.frames.in = json.NewDecoder(reader)
	switch started, ok := p.frames.receive(); {
	case !ok:
		return ErrFabricEnded
	case started.Error != nil:
		return started.Error
	case p.relay != nil:
		go p.relay.copyInput(p.frames)
	}
	return nil
}

// Signal signals the program's process group, if it still runs.
func (p *Program) Signal(sig syscall.Signal) { p.frames.send(frame{Signal: sig}) }

// Resized says that the terminal given to Start has a new size.
func (p *Program) Resized() {
	if size := p.relay.size(); size != nil {
		p.frames.send(frame{Size: size})
	}
}

// Wait waits for the program to end. If it is in another part, Wait also copies its output.
func (p *Program) Wait() (Exit, error) {
	defer p.close()
	for {
		switch f, ok := p.frames.receive(); {
		case !ok:
			return Exit{}, ErrFabricEnded
		case f.Exit != nil:
			return *f.Exit, nil
		case p.relay != nil && p.relay.take(f) != nil:
			p.Signal(syscall.SIGPIPE)
		}
	}
}

func (p *Program) close() {
	p.frames.Close()
	if p.relay != nil {
		p.relay.close()
	}
}
