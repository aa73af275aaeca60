//go:build linux

package stack

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/softib/softib/internal/engine/finding"
)

// symbols are what a module says of its source.
type symbols struct {
	// debug is nil if it was built without -g.
	debug     *dwarf.Data
	functions []elf.Symbol
}

// Lookup implements finding.Module.
func (m *module) Lookup(offset uint64) []finding.Line {
	m.mu.Lock()
	defer m.mu.Unlock()
	lines, known := m.lines[offset]
	if !known {
		lines = m.lookup(offset)
		remember(m.lines, offset, lines)
	}
	return lines
}

func (m *module) lookup(offset uint64) []finding.Line {
	defer survive()
	if m.symbols == nil {
		m.symbols = new(symbols)
		m.symbols.add(m.file)
		for _, path := range m.debugFiles() {
			if file, err := elf.Open(path); err == nil {
				m.symbols.add(file)
				file.Close()
			}
		}
	}
	lines := m.symbols.inSource(offset)
	if len(lines) == 0 {
		lines = make([]finding.Line, 1)
	}
	outermost := &lines[len(lines)-1]
	if i := slices.IndexFunc(m.symbols.functions, func(f elf.Symbol) bool { return offset-f.Value < f.Size }); i >= 0 {
		outermost.Function = cmp.Or(outermost.Function, readable(m.symbols.functions[i].Name))
	}
	return lines
}

// debugFiles lists where a stripped module's symbols may be: where distributions put them, and beside it.
func (m *module) debugFiles() (paths []string) {
	content := func(name string) (data []byte) {
		if section := m.file.Section(name); section != nil && m.symbols.debug == nil {
			data, _ = section.Data() // then there is no such file
		}
		return data
	}
	const noteHeader = 16
	if note := content(".note.gnu.build-id"); len(note) > noteHeader+1 {
		paths = append(paths, fmt.Sprintf("/usr/lib/debug/.build-id/%x/%x.debug", note[noteHeader:noteHeader+1], note[noteHeader+1:]))
	}
	if name, _, ok := bytes.Cut(content(".gnu_debuglink"), []byte{0}); ok {
		paths = append(paths, filepath.Join(filepath.Dir(m.path), filepath.Base(string(name))))
	}
	return paths
}

func (s *symbols) add(file *elf.File) {
	if s.debug == nil {
		s.debug, _ = file.DWARF() // it stays nil
	}
	all, _ := file.Symbols() // a stripped file has none
	exported, _ := file.DynamicSymbols()
	for _, symbol := range slices.Concat(exported, all) {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
			s.functions = append(s.functions, symbol)
		}
	}
}

func readable(name string) string { return demangle.Filter(name, demangle.NoParams) }

// inSource returns the functions at an offset, inlined ones first.
func (s *symbols) inSource(offset uint64) (lines []finding.Line) {
	if s.debug == nil {
		return nil
	}
	entries := s.debug.Reader()
	unit, err := entries.SeekPC(offset)
	if err != nil {
		return nil
	}
	table, err := s.debug.LineReader(unit)
	if table == nil || err != nil {
		return nil
	}
	line := lineAt(table, offset)
	for _, function := range slices.Backward(s.functionsAt(entries, offset)) {
		line.Function = s.nameOf(function)
		lines = append(lines, line)
		// An inlined function tells where it was called.
		file, _ := function.Val(dwarf.AttrCallFile).(int64)
		number, _ := function.Val(dwarf.AttrCallLine).(int64)
		line = finding.Line{Number: int(number)}
		if files := table.Files(); uint64(file) < uint64(len(files)) && files[file] != nil {
			line.File = files[file].Name
		}
	}
	if lines == nil {
		lines = append(lines, line)
	}
	dir, _ := unit.Val(dwarf.AttrCompDir).(string)
	for i := range lines {
		if file := &lines[i].File; *file != "" && !filepath.IsAbs(*file) && filepath.IsAbs(dir) {
			*file = filepath.Join(dir, *file)
		}
	}
	return lines
}

// lineAt reads the whole table, because its sequences are in no order.
func lineAt(table *dwarf.LineReader, offset uint64) finding.Line {
	var next dwarf.LineEntry
	for row := (dwarf.LineEntry{EndSequence: true}); table.Next(&next) == nil; row = next {
		if !row.EndSequence && row.Address <= offset && offset < next.Address && row.File != nil {
			return finding.Line{File: row.File.Name, Number: row.Line}
		}
	}
	return finding.Line{}
}

// functionsAt reads the rest of a compilation unit, and returns the functions that hold an offset, the outermost first.
func (s *symbols) functionsAt(entries *dwarf.Reader, offset uint64) (found []*dwarf.Entry) {
	for {
		entry, err := entries.Next()
		if entry == nil || err != nil || entry.Tag == dwarf.TagCompileUnit {
			return found
		}
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			ranges, _ := s.debug.Ranges(entry) // a declaration has none
			if slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= offset && offset < r[1] }) {
				found = append(found, entry)
			}
		}
	}
}

// nameOf follows a function's entry to the one that declares it.
func (s *symbols) nameOf(entry *dwarf.Entry) string {
	const maxLinks = 4
	for range maxLinks {
		if name, ok := cmp.Or(entry.Val(dwarf.AttrLinkageName), entry.Val(dwarf.AttrName)).(string); ok {
			return readable(name)
		}
		origin, ok := cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
		if !ok {
			break
		}
		entries := s.debug.Reader()
		entries.Seek(origin)
		if entry, _ = entries.Next(); entry == nil {
			break
		}
	}
	return ""
}
