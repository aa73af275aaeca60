package finding

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Frame is one function of a stack, as far as the symbols tell.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Module is the path of the program or library, and Offset the instruction's address in it, as addr2line takes that.
	Module string `json:"module,omitempty"`
	Offset uint64 `json:"offset"`
}

// Location returns the file and line, or else the module and offset.
func (f Frame) Location() string {
	if f.File != "" {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return fmt.Sprintf("(%s+%#x)", f.Module, f.Offset)
}

func (f Frame) String() string { return strings.TrimSpace(f.Function + " " + f.Location()) }

// systemLibraries begin the names of the libraries that stand between a program and softib.
var systemLibraries = []string{"libc.so", "libc-", "libpthread", "libibverbs.so", "librdmacm.so", "libibumad.so", "librxe-", "libmlx5", "libasan", "libtsan"}

// IsSystem reports whether the frame is in the C library or rdma-core, and so not where a mistake is.
func (f Frame) IsSystem() bool {
	dir, module := path.Base(path.Dir(f.File)), path.Base(f.Module)
	return strings.HasPrefix(f.File, "/") && strings.Contains(f.File, "/include/") && (dir == "infiniband" || dir == "rdma" || dir == "bits") ||
		slices.ContainsFunc(systemLibraries, func(prefix string) bool { return strings.HasPrefix(module, prefix) })
}

// Frames looks up the stack's functions, from the innermost to main. It may read files, so the fabric must not be locked.
func (s *Stack) Frames() (frames []Frame) {
	if s == nil {
		return nil
	}
	for _, call := range s.Calls {
		if call.Module == nil {
			frames = append(frames, Frame{Offset: call.Offset})
			continue
		}
		lines := call.Module.Lookup(call.Offset)
		if len(lines) == 0 {
			lines = make([]Line, 1)
		}
		for _, line := range lines {
			frames = append(frames, Frame{line.Function, line.File, line.Number, call.Module.Path(), call.Offset})
		}
		if frames[len(frames)-1].Function == "main" {
			break
		}
	}
	return frames
}
