//go:build linux

package uverbs

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/linux/abi"
)

// ibv_import_device makes a second context of libibverbs from a copy of the descriptor. To us it
// is the same Context, with one more descriptor for asynchronous events.

// Import serves the part of ibv_import_device that is the same for all providers, and calls greet with the lock.
func (c *Context) Import(cmd *Command, greet func()) error {
	err := c.Run(cmd, "ibv_import_device", func() error {
		if c.async == nil {
			return Invalid("the descriptor has no context")
		}
		greet()
		return nil
	})
	if err != nil {
		return err
	}
	return cmd.describeContext()
}

// importedEvents is the descriptor of an imported context's asynchronous events.
type importedEvents struct {
	pipe   eventPipe
	closed bool
}

func (c *Context) openImportedEvents(cmd *Command) error {
	events := new(importedEvents)
	forget := func() {
		c.Fabric.Enter()
		events.closed = true
		c.imports = slices.DeleteFunc(c.imports, func(e *importedEvents) bool { return e.closed })
		c.Fabric.Leave()
		c.File.RevokeIfClosed()
	}
	pipe, fd, err := cmd.NewPipe(func() { go forget() })
	if err != nil {
		return err
	}
	c.Fabric.Enter()
	if events.pipe = pipe; !events.closed {
		c.imports = append(c.imports, events)
	}
	c.Fabric.Leave()
	return cmd.SetHandle(abi.UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, uint32(fd))
}

// importedPipe returns the pipe that an attribute names, if it is that of an imported context.
func (c *Context) importedPipe(cmd *Command, id uint16) eventPipe {
	c.Fabric.Enter()
	imports := slices.Clone(c.imports)
	c.Fabric.Leave()
	if len(imports) == 0 || !cmd.has(id) {
		return nil
	}
	pipe := eventPipe(cmd.Pipe(int(cmd.Word(id))))
	if slices.ContainsFunc(imports, func(e *importedEvents) bool { return e.pipe == pipe }) {
		return pipe
	}
	return nil
}

// CheckPD serves ibv_import_pd.
func (c *Context) CheckPD(cmd *Command, handle uint32) error {
	return c.Run(cmd, "ibv_import_pd", func() error {
		_, err := c.pds.find(handle)
		return err
	})
}

func (c *Context) importMR(cmd *Command) error {
	var answer Numbers
	err := c.Run(cmd, "ibv_import_mr", func() error {
		r, err := c.regions.find(cmd.Word(abi.UVERBS_ATTR_QUERY_MR_HANDLE))
		if err == nil {
			answer = Numbers{
				abi.UVERBS_ATTR_QUERY_MR_RESP_LKEY: uint64(r.Key()), abi.UVERBS_ATTR_QUERY_MR_RESP_RKEY: uint64(r.Key()),
				abi.UVERBS_ATTR_QUERY_MR_RESP_LENGTH: r.Memory().Len, abi.UVERBS_ATTR_QUERY_MR_RESP_IOVA: r.Memory().IOVA,
			}
		}
		return err
	})
	return cmp.Or(err, cmd.WriteNumbers(answer))
}
