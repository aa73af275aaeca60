package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/softib/softib/internal/api"
)

// serveEach gives each connection a goroutine. stop closes the listener and the connections, and waits.
func serveEach(l net.Listener, serve func(context.Context, net.Conn)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			conn, err := l.Accept()
			if err != nil {
				time.Sleep(10 * time.Millisecond) // for descriptors to come free
				continue
			}
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				serve(ctx, conn)
			})
		}
	})
	return func() {
		cancel()
		l.Close()
		running.Wait()
	}
}

// listenUnix replaces a socket that nothing listens at, and no other file.
func listenUnix(path string) (net.Listener, error) {
	const longest = 107
	if len(path) > longest {
		return nil, api.WithCode(fmt.Errorf("%s is longer than the %d bytes of a socket's address", path, longest), CodeBadSocket)
	}
	if info, err := os.Lstat(path); err == nil {
		conn, err := net.Dial("unix", path)
		if err == nil {
			conn.Close()
		}
		if info.Mode().Type() != fs.ModeSocket || !errors.Is(err, syscall.ECONNREFUSED) {
			return nil, api.WithCode(fmt.Errorf("%s exists already", path), CodeBadSocket)
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	return net.Listen("unix", path)
}
