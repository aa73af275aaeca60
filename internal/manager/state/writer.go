package state

import (
	"errors"
	"fmt"
	"sync"
)

// A Writer writes to a File in the background, so that a manager never waits for the disk.
// Changes that come during one transaction go together in the next.
type Writer struct {
	file *File
	busy sync.WaitGroup

	mu      sync.Mutex
	backlog []Change
	writing bool
	err     error
}

// OpenWriter opens or creates a state file, and returns what it holds.
func OpenWriter(path string) (*Writer, []Change, error) {
	file, err := Open(path)
	if err != nil {
		return nil, nil, err
	}
	saved, err := file.Load()
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("state file %s: %w", path, err), file.Close())
	}
	return &Writer{file: file}, saved, nil
}

// Write queues changes. Those that fail are tried again with the next.
func (w *Writer) Write(changes []Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.backlog = append(w.backlog, changes...); !w.writing {
		w.writing = true
		w.busy.Add(1)
		go w.drain()
	}
}

func (w *Writer) drain() {
	defer w.busy.Done()
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.backlog) > 0 {
		changes := w.backlog
		w.backlog = nil
		w.mu.Unlock()
		err := w.file.Write(changes)
		w.mu.Lock()
		if w.err = err; err != nil {
			w.backlog = append(changes, w.backlog...)
			break
		}
	}
	w.writing = false
}

// Err says why the changes that were last tried could not be written, or is nil.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close waits for the queue, and reports whether any of it could not be written.
func (w *Writer) Close() error {
	w.busy.Wait()
	return errors.Join(w.err, w.file.Close())
}
