//go:build linux

package uverbs

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/sysfs"
)

const gidEntrySize = int(unsafe.Sizeof(abi.UverbsGIDEntry{}))

// gidEntry returns an entry of a port's table, and whether it is in use. It needs the fabric's lock.
func (c *Context) gidEntry(port, index int) (abi.UverbsGIDEntry, bool) {
	gid := sysfs.GID(c.Adapter.Port(port), index)
	return abi.UverbsGIDEntry{GID: gid, GIDIndex: uint32(index), PortNum: uint32(port)}, gid != wire.GID{}
}

// queryGID serves ibv_query_gid and ibv_query_gid_ex. UCX asks for each entry when it starts, so an empty one is no refusal to explain.
func (c *Context) queryGID(cmd *Command) error {
	port, index := cmd.Word(abi.UVERBS_ATTR_QUERY_GID_ENTRY_PORT), cmd.Word(abi.UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX)
	var (
		entry abi.UverbsGIDEntry
		inUse bool
	)
	err := c.Run(cmd, "ibv_query_gid", func() error {
		switch {
		case cmd.Word(abi.UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS) != 0:
			return Invalid("flags is not 0")
		case c.Adapter.Port(int(port)) == nil:
			return Invalid("the adapter has no port %d", port)
		case index >= node.GUIDCapacity:
			return Invalid("GID index %d is not below %d", int32(index), node.GUIDCapacity)
		}
		entry, inUse = c.gidEntry(int(port), int(index))
		return nil
	})
	if err != nil || !inUse {
		return cmp.Or[error](err, unix.ENODATA)
	}
	return cmd.Write(abi.UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, abi.Bytes(&entry))
}

// queryGIDTable lists the entries that are in use, of all ports.
func (c *Context) queryGIDTable(cmd *Command) error {
	var table []byte
	err := c.Run(cmd, "ibv_query_gid_table", func() error {
		if cmd.Word(abi.UVERBS_ATTR_QUERY_GID_TABLE_FLAGS) != 0 || int(cmd.Word(abi.UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE)) != gidEntrySize {
			return Invalid("flags is not 0, or an entry does not have %d bytes", gidEntrySize)
		}
		for port := 1; c.Adapter.Port(port) != nil; port++ {
			for index := range node.GUIDCapacity {
				if entry, inUse := c.gidEntry(port, index); inUse {
					table = append(table, abi.Bytes(&entry)...)
				}
			}
		}
		if room := int(cmd.Attr(abi.UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES).Len); len(table) > room {
			return Invalid("the adapter has %d GIDs, and max_entries is %d", len(table)/gidEntrySize, room/gidEntrySize)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return cmp.Or(cmd.Write(abi.UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, table),
		cmd.WriteNumbers(Numbers{abi.UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES: uint64(len(table) / gidEntrySize)}))
}
