//go:build linux

package stack

import (
	"cmp"
	"debug/elf"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
)

// maxModules bounds the files that are kept open for processes yet to come.
const maxModules = 128

// A module is an ELF file. It stays open, so that its lines can be read after it was deleted or built again.
type module struct {
	path string
	file *elf.File
	// unwind returns its unwind table, in order of address.
	unwind func() frame.FrameDescriptionEntries

	mu      sync.Mutex
	symbols *symbols
	lines   map[uint64][]finding.Line
}

// A fileID tells files apart, and versions of one file.
type fileID struct {
	device, inode uint64
	changed       unix.Timespec
}

var (
	modulesMu sync.Mutex
	modules   = map[fileID]*module{}
)

// openModule returns the file that a thread has mapped, or nil.
func openModule(thread int, path string) *module {
	reach := procPath(thread, "root") + path
	if own, _ := os.Readlink(procPath(thread, "exe")); own == path {
		reach = procPath(thread, "exe") // this works for a deleted file too
	}
	var st unix.Stat_t
	if !strings.HasPrefix(path, "/") || unix.Stat(reach, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil
	}
	id := fileID{st.Dev, st.Ino, st.Ctim}
	modulesMu.Lock()
	defer modulesMu.Unlock()
	if m := modules[id]; m != nil {
		return m
	}
	file, err := os.Open(reach)
	if err != nil {
		return nil
	}
	m := newModule(strings.TrimSuffix(path, " (deleted)"), file)
	if m == nil {
		file.Close()
		return nil
	}
	if len(modules) == maxModules {
		clear(modules) // the garbage collector closes those that no stack refers to
	}
	modules[id] = m
	return m
}

func newModule(path string, content io.ReaderAt) *module {
	defer survive()
	file, err := elf.NewFile(content)
	if err != nil {
		return nil
	}
	m := &module{path: path, file: file, lines: map[uint64][]finding.Line{}}
	m.unwind = sync.OnceValue(m.readUnwindTable)
	return m
}

// survive is deferred around the libraries that read ELF and DWARF. They panic at some damaged files, and a file is a program's to damage.
func survive() { _ = recover() }

// Path implements finding.Module.
func (m *module) Path() string { return m.path }

func (m *module) readUnwindTable() (table frame.FrameDescriptionEntries) {
	defer survive()
	for _, name := range []string{".eh_frame", ".debug_frame"} {
		if section := m.file.Section(name); section != nil {
			data, _ := section.Data()                                                    // what cannot be read has no entries
			entries, _ := frame.Parse(data, m.file.ByteOrder, 0, wordSize, section.Addr) // likewise
			table = append(table, entries...)
		}
	}
	slices.SortFunc(table, func(a, b *frame.FrameDescriptionEntry) int { return cmp.Compare(a.Begin(), b.Begin()) })
	return table
}

// A step says how to get from an instruction to its caller.
type step struct {
	finding.Call
	// The frame ends at base + cfa, which DWARF calls the canonical frame address.
	base base
	cfa  int64
	// The return address and the caller's frame pointer are so far from there. 0 means that they are still in their registers.
	returnAt, fpAt int64
	// into is the distance from the function's start to the next instruction.
	into uint64
}

// A base is the register from which a frame's end is found.
type base uint8

const (
	unknown base = iota
	fromSP
	fromFP
)

// stepAt takes an offset in the file.
func (m *module) stepAt(fileOffset uint64) (s *step) {
	s = &step{Call: finding.Call{Module: m, Offset: fileOffset}}
	for _, p := range m.file.Progs {
		if p.Type == elf.PT_LOAD && fileOffset-p.Off < p.Filesz {
			s.Offset = p.Vaddr + fileOffset - p.Off
		}
	}
	defer survive()
	if depth, inStub := m.stubDepth(s.Offset); inStub {
		s.base, s.cfa, s.returnAt = fromSP, depth, -wordSize
		return s
	}
	entry, err := m.unwind().FDEForPC(s.Offset)
	if err != nil {
		return s
	}
	rules, err := entry.EstablishFrame(s.Offset)
	if err != nil || rules.CFA.Rule != frame.RuleCFA {
		return s
	}
	sp, fp := uint64(7), uint64(6) // DWARF's numbers
	if runtime.GOARCH == "arm64" {
		sp, fp = 31, 29
	}
	savedAt := func(register uint64) int64 {
		if rule := rules.Regs[register]; rule.Rule == frame.RuleOffset {
			return rule.Offset
		}
		return 0
	}
	s.base = map[uint64]base{sp: fromSP, fp: fromFP}[rules.CFA.Reg]
	s.cfa, s.returnAt, s.fpAt, s.into = rules.CFA.Offset, savedAt(rules.RetAddrReg), savedAt(fp), s.Offset+1-entry.Begin()
	return s
}

// stubDepth returns the size of the frame at an address in one of x86-64's stubs for calls to
// other modules. Their unwind table is a DWARF expression, which we cannot evaluate.
func (m *module) stubDepth(addr uint64) (depth int64, inStub bool) {
	const stubSize, afterPush = 16, 11
	plt := m.file.Section(".plt")
	if m.file.Machine != elf.EM_X86_64 || plt == nil || addr-plt.Addr < stubSize || addr-plt.Addr >= plt.Size {
		return 0, false // the first stub has ordinary rules
	}
	if addr%stubSize >= afterPush {
		return 2 * wordSize, true
	}
	return wordSize, true
}
