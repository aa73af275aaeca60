//go:build !linux

package control

import (
	"context"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

// Away from Linux an instance starts no programs, and the directory's mode is its only guard.

func ownedByUser(fs.FileInfo) bool { return true }

// CheckPeer accepts every connection.
func CheckPeer(*net.UnixConn) error { return nil }

func socketPath(dir *os.File) string { return filepath.Join(dir.Name(), socketName) }

func claim(dir *os.File) bool {
	conn, err := dialIn(context.Background(), dir.Name())
	if err == nil {
		conn.Close()
	}
	return err != nil
}

func claimState(*os.File, bool) bool { return true }
