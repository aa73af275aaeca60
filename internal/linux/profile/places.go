//go:build linux

package profile

import (
	"debug/elf"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/softib/softib/internal/linux/memmap"
	"github.com/softib/softib/internal/record"
)

// These match the names of files. Open MPI's mca_op modules do the arithmetic of reductions, which is compute.
var (
	reductions = regexp.MustCompile(`^mca_op_`)
	middleware = regexp.MustCompile(`^(mca_|lib(mca_|mpi(ch|cxx|fort)?[._-]|open-(pal|rte)|pmix?2?[._-]|prrte|oshmem|uc[cmpst][._-]|fabric[._-]|\w+-fi\.|nccl|rccl|hcoll|hwloc|event_))`)
	verbs      = regexp.MustCompile(`^(lib(ibverbs|rdmacm|ibumad|mlx5|rxe|dat2?|dapl\w*)[.-]|ld-linux)`)
	system     = regexp.MustCompile(`^(lib(c|pthread|rt)[.-]|\[vdso\])`)
	// waits matches the functions of the C library that polling loops call.
	waits = regexp.MustCompile(`^(pthread_spin_|sched_yield$)`)
)

// places knows the code of one process.
type places struct {
	// regions are forgotten now and then, since a library may be unloaded and another take its address.
	regions []region
	uses    int
}

type region struct {
	start, end uint64
	place      record.Place
	// waits are the addresses in it of the functions that count as Verbs.
	waits []addresses
}

type addresses struct{ start, length uint64 }

func (p *places) of(pid int, pc uint64) record.Place {
	const lifetime = 1 << 12
	if p.uses++; p.uses%lifetime == 0 {
		p.regions = p.regions[:0]
	}
	for i := range p.regions {
		if r := &p.regions[i]; r.start <= pc && pc < r.end {
			return r.placeOf(pc)
		}
	}
	for m, err := range memmap.From(pid, pc) {
		if err != nil || m.Start > pc {
			break
		}
		path, offset := m.File()
		r := region{start: m.Start, end: m.End, place: placeOfFile(path)}
		if r.place == record.System && filepath.IsAbs(path) {
			for _, f := range waitsIn(procPath(pid, "root"), path) {
				r.waits = append(r.waits, addresses{m.Start + f.start - offset, f.length})
			}
		}
		p.regions = append(p.regions, r)
		return r.placeOf(pc)
	}
	return record.System // the code is gone, so this sample decides nothing
}

func (r *region) placeOf(pc uint64) record.Place {
	for _, f := range r.waits {
		if pc-f.start < f.length {
			return record.Verbs
		}
	}
	return r.place
}

func placeOfFile(path string) record.Place {
	switch name := filepath.Base(strings.TrimSuffix(path, " (deleted)")); {
	case reductions.MatchString(name):
		return record.Own
	case middleware.MatchString(name):
		return record.Middleware
	case verbs.MatchString(name):
		return record.Verbs
	case system.MatchString(name):
		return record.System
	}
	return record.Own
}

// knownWaits holds the results of waitsIn by path.
var knownWaits sync.Map

// waitsIn returns where the waiting functions are in a C library, whose code has the same offsets in the file as in memory.
func waitsIn(root, path string) (found []addresses) {
	if known, ok := knownWaits.Load(path); ok {
		return known.([]addresses)
	}
	defer func() { _ = recover() }() // debug/elf panics at some damaged files
	file, err := elf.Open(root + path)
	if err != nil {
		return nil
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols() // then it has none
	for _, s := range symbols {
		if waits.MatchString(s.Name) {
			found = append(found, addresses{s.Value, s.Size})
		}
	}
	knownWaits.Store(path, found)
	return found
}
