//go:build linux

package sockets

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/sdp"
)

// lastChance is how long a program has to read what has come, once its connection has broken.
const lastChance = time.Second

// relay carries both directions until they are over, and closes both sides. While the program keeps
// up, a short message crosses from socket to socket on the poller's thread, with no help from it.
func (s *stream) relay(conn *sdp.Conn) {
	sending, stopSending := context.WithCancel(context.Background())
	receiving, stopReceiving := context.WithCancel(context.Background())
	defer stopSending()
	defer stopReceiving()
	inside, received := *host.Inside(conn), make(chan bool, 1)
	inside.Shortcut(s.pair.offer)
	go func() {
		whole := s.receive(receiving, conn)
		if !whole {
			stopSending()
		}
		received <- whole
	}()
	readErr, writeErr := s.pair.drain(sending, &sender{conn: conn, inside: inside})
	switch {
	case writeErr != nil:
		time.AfterFunc(lastChance, stopReceiving) // the program may be stuck in a write
	case readErr != nil || s.aborted():
		_ = conn.Abort() // or the program left data unread, or the connection has broken
	default:
		_ = conn.CloseWrite() // it fails only after an abort
	}
	stop := context.AfterFunc(s.life, func() { _ = conn.Close() })
	if whole := <-received; !whole || writeErr != nil {
		s.reset()
	}
	stop()
	_ = conn.Close() // it may be closed already
	s.close()
}

// aborted reports whether the program has closed its end, and asked that this be an abort.
func (s *stream) aborted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.abortsOnClose() && s.pair.look()&unix.POLLHUP != 0
}

// receive carries data to the program, and reports whether the stream came to a proper end.
func (s *stream) receive(ctx context.Context, conn *sdp.Conn) (whole bool) {
	readErr, writeErr := pump(conn, func(b []byte, urgent bool) error { return s.pair.write(ctx, b, urgent) })
	if errors.Is(writeErr, unix.EPIPE) {
		// The program reads no more. As with TCP, data for one that has also closed aborts the connection.
		context.AfterFunc(s.life, func() { _ = conn.Abort() })
		readErr, writeErr = pump(conn, func([]byte, bool) error { return nil })
	}
	if whole = readErr == nil && writeErr == nil; whole {
		s.pair.closeWrite()
	}
	return whole
}

// pump copies until the source ends, and says which side failed, if one did.
func pump(from *sdp.Conn, write func(b []byte, urgent bool) error) (readErr, writeErr error) {
	buffer := relayBuffers.Get().(*[relayBuffer]byte)
	defer relayBuffers.Put(buffer)
	for {
		n, urgent, err := (*host.Inside(from)).ReadMarked(buffer[:])
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return err, nil
		}
		if err := write(buffer[:n], urgent); err != nil {
			return nil, err
		}
	}
}

// reset has the program's calls fail with ECONNRESET, so that a broken stream does not pass for a
// whole one. The kernel does that when our end is closed with data unread, so we write a byte from
// the program's end, if that is still where we last saw it.
func (s *stream) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if process, err := unix.PidfdOpen(s.pid, 0); err == nil {
		defer unix.Close(process)
		if fd, err := unix.PidfdGetfd(process, s.fd, 0); err == nil {
			defer unix.Close(fd)
			if now := new(unix.Stat_t); unix.Fstat(fd, now) == nil && now.Dev == s.theirs.Dev && now.Ino == s.theirs.Ino {
				_ = unix.Sendto(fd, []byte{0}, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, nil) // if it is full, there is data unread
			}
		}
	}
}
