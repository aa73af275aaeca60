//go:build linux

package supervisor

import "bytes"

// WatchLibraries has loaded called whenever a program looks for one of the shared libraries, which are
// named as in "libmpi". The call comes from any goroutine. WatchLibraries is called before the host's first program starts.
func (h *Host) WatchLibraries(names []string, loaded func(name string)) {
	h.libraries, h.libraryLoaded = names, loaded
}

// noteLibrary is told of each path that a program opens. It does not allocate.
func (h *Host) noteLibrary(path []byte) {
	stem, _, isLibrary := bytes.Cut(path[bytes.LastIndexByte(path, '/')+1:], []byte(".so."))
	if !isLibrary {
		return
	}
	for _, name := range h.libraries {
		if string(stem) == name {
			h.libraryLoaded(name)
		}
	}
}
