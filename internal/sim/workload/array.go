package workload

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"unsafe"
)

const (
	pageBytes = 4 << 10
	// cachedPages is a prime, so that ranks of equal length do not all meet in one slot.
	cachedPages = 2039
)

// An array is a list that keeps a few megabytes in memory, and the rest in a temporary file.
// T must hold no pointers. After the file has failed, err is set and elements may read as zero.
type array[T any] struct {
	mu     sync.Mutex
	length int
	// cache holds page n in slot n % cachedPages.
	cache []page[T]
	file  *os.File
	err   error
}

type page[T any] struct {
	number   int
	elements []T
	changed  bool
}

func (p *page[T]) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&p.elements[0])), len(p.elements)*int(unsafe.Sizeof(p.elements[0])))
}

func (a *array[T]) get(i int) T {
	a.mu.Lock()
	defer a.mu.Unlock()
	return *a.element(i, false)
}

// edit returns an element, to be changed before the array is next used. Only the builder calls it.
func (a *array[T]) edit(i int) *T { return a.element(i, true) }

// add appends an element, and returns its index. Only the builder calls it.
func (a *array[T]) add(v T) int {
	*a.edit(a.length) = v
	a.length++
	return a.length - 1
}

func (a *array[T]) element(i int, changed bool) *T {
	perPage := pageBytes / int(unsafe.Sizeof(*new(T)))
	number := i / perPage
	if number == len(a.cache) && number < cachedPages {
		a.cache = append(a.cache, page[T]{number: number, elements: make([]T, perPage)})
	}
	p := &a.cache[number%cachedPages]
	if p.number != number && a.err == nil {
		if err := a.swap(p, number); err != nil {
			a.err = fmt.Errorf("a large workload needs a temporary file: %w; set TMPDIR to a folder that has room", err)
		}
	}
	if a.err != nil {
		return new(T)
	}
	p.changed = p.changed || changed
	return &p.elements[i%perPage]
}

// swap saves a page, and reads another in its place.
func (a *array[T]) swap(p *page[T], number int) (err error) {
	if a.file == nil {
		if a.file, err = os.CreateTemp("", "softib-workload-"); err != nil {
			return err
		}
		if os.Remove(a.file.Name()) != nil { // Windows removes only a closed file
			runtime.AddCleanup(a, func(f *os.File) { _, _ = f.Close(), os.Remove(f.Name()) }, a.file)
		}
	}
	if p.changed {
		if _, err := a.file.WriteAt(p.bytes(), int64(p.number)*pageBytes); err != nil {
			return err
		}
	}
	p.number, p.changed = number, false
	if _, err = a.file.ReadAt(p.bytes(), int64(number)*pageBytes); errors.Is(err, io.EOF) {
		return nil // the page is new
	}
	return err
}

func (a *array[T]) failure() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.err
}
