package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

var (
	metaBucket = []byte("softib-manager")
	versionKey = []byte("version")
	buckets    = [kinds]string{"lids", "groups", "members", "services", "subscriptions", "aliases", "policy"}
)

// lockWait is how long Open waits for a manager that is still closing the file.
const lockWait = time.Second

// A File keeps a Store across restarts: a bbolt database with a bucket for each table.
type File struct{ db *bolt.DB }

// Open opens a state file, or creates it. It leaves a file that it refuses unchanged.
func Open(path string) (*File, error) {
	var db *bolt.DB
	err := inspect(path)
	if err == nil {
		db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait})
	}
	var system *fs.PathError
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("state file %s is in use by another manager; give each manager its own", path)
	case errors.As(err, &system):
		return nil, fmt.Errorf("state file %s: %w", path, system.Err)
	case err != nil:
		return nil, fmt.Errorf("%s is not a manager's state file, or is damaged (%w); restore it from a copy, or move it away to start afresh", path, err)
	}
	if err := db.Update(prepare); err != nil {
		return nil, errors.Join(fmt.Errorf("state file %s: %w", path, err), db.Close())
	}
	return &File{db}, nil
}

// inspect reads all of a file without writing to it. bbolt maps its file and trusts what it
// finds there, so a file that is cut short or damaged would otherwise end the process.
func inspect(path string) (err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	} else if err != nil {
		return err
	}
	db, err := bolt.Open(path, 0, &bolt.Options{Timeout: lockWait, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("a page is not what the others say")
		}
	}()
	return db.View(func(tx *bolt.Tx) error {
		if tx.Size() > info.Size() {
			return fmt.Errorf("it is cut short, to %d of %d bytes", info.Size(), tx.Size())
		}
		// Check runs on a goroutine of its own, where a bad address cannot be caught. So read the records here first.
		err := tx.ForEach(func(name []byte, b *bolt.Bucket) error {
			return b.ForEach(func(key, value []byte) error {
				_ = slices.Concat(name, key, value)
				return nil
			})
		})
		for problem := range tx.Check() {
			err = cmp.Or(err, problem)
		}
		return err
	})
}

// prepare checks the version of a file, or lays out an empty one.
func prepare(tx *bolt.Tx) error {
	version := strconv.Itoa(Version)
	if meta := tx.Bucket(metaBucket); meta != nil {
		if found := string(meta.Get(versionKey)); found != version {
			return fmt.Errorf("it has version %q and this softib reads version %s; use the softib that wrote it, or move it away", found, version)
		}
	} else if name, _ := tx.Cursor().First(); name != nil {
		return errors.New("it is some other program's database; choose another path")
	}
	for _, name := range buckets {
		if _, err := tx.CreateBucketIfNotExists([]byte(name)); err != nil {
			return err
		}
	}
	meta, err := tx.CreateBucketIfNotExists(metaBucket)
	if err != nil {
		return err
	}
	return meta.Put(versionKey, []byte(version))
}

// Load returns a snapshot of what the file holds.
func (f *File) Load() (changes []Change, err error) {
	err = f.db.View(func(tx *bolt.Tx) error {
		for kind := range kinds {
			c := tx.Bucket([]byte(buckets[kind])).Cursor()
			for key, value := c.First(); key != nil; key, value = c.Next() {
				changes = append(changes, Change{kind, string(key), bytes.Clone(value)})
			}
		}
		return nil
	})
	return changes, err
}

// Write makes the changes durable, all or none.
func (f *File) Write(changes []Change) error {
	// Within one transaction, bbolt takes quadratic time to insert keys out of order.
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
	return f.db.Update(func(tx *bolt.Tx) (err error) {
		for _, c := range changes {
			bucket := tx.Bucket([]byte(buckets[c.Kind]))
			if len(c.Value) == 0 {
				err = bucket.Delete([]byte(c.Key))
			} else {
				err = bucket.Put([]byte(c.Key), c.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Close releases the file.
func (f *File) Close() error { return f.db.Close() }
