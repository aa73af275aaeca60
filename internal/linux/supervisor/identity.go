//go:build linux

package supervisor

import (
	"crypto/rand"
	"crypto/sha256"
	"os"

	"github.com/softib/softib/internal/linux/vfs"
)

// mountIdentity adds the files by which programs tell one machine from another. UCX and NCCL use
// shared memory between processes that have the same boot id. gethostid(3) follows from the host's
// address, unless the machine has /etc/hostid.
func mountIdentity(root vfs.Overlay, name string) {
	root.Mount("/etc/hostname", vfs.Line("%s", name))
	root.Mount("/proc/sys/kernel/hostname", vfs.Line("%s", name))

	// A host boots anew with each fabric.
	boot := make([]byte, 16)
	rand.Read(boot)
	markAsUUID(boot)
	root.Mount("/proc/sys/kernel/random/boot_id", vfs.Line("%x-%x-%x-%x-%x", boot[:4], boot[4:6], boot[6:8], boot[8:10], boot[10:]))

	// Its other ids stay the same from one fabric to the next, since programs store them.
	hash := sha256.Sum256([]byte("softib host " + name))
	machine, hostID := hash[:16], hash[16:20]
	markAsUUID(machine)
	root.Mount("/etc/machine-id", vfs.Line("%x", machine))
	for path, file := range map[string]vfs.File{
		"/var/lib/dbus/machine-id": vfs.Line("%x", machine),
		"/etc/hostid":              func() string { return string(hostID) },
	} {
		if _, err := os.Stat(path); err == nil {
			root.Mount(path, file)
		}
	}
}

// markAsUUID sets the version and variant of a random UUID (RFC 9562, 5.4).
func markAsUUID(id []byte) { id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 }
