package rcconn

import (
	"context"
	"slices"
	"sync"
)

// Logins let a new login end older ones of the same name, which a broken path may have left.
// The zero value is ready.
type Logins struct {
	mu     sync.Mutex
	byName map[string][]*Login
}

// A Login is one user of a name.
type Login struct {
	// Others is how many had the name already.
	Others int

	all      *Logins
	name     string
	replaced context.Context
	replace  context.CancelFunc
	over     chan struct{}
}

// Enter adds a login. With alone, it ends the others of its name, and waits until they have left.
// It fails if a later one ends it meanwhile.
func (l *Logins) Enter(name string, alone bool) (*Login, error) {
	own := &Login{all: l, name: name, over: make(chan struct{})}
	own.replaced, own.replace = context.WithCancel(context.Background())
	l.mu.Lock()
	if l.byName == nil {
		l.byName = map[string][]*Login{}
	}
	others := slices.Clone(l.byName[name])
	own.Others, l.byName[name] = len(others), append(l.byName[name], own)
	l.mu.Unlock()
	if !alone {
		return own, nil
	}
	for _, other := range others {
		other.replace()
	}
	for _, other := range others {
		select {
		case <-other.over:
		case <-own.replaced.Done():
			own.Leave()
			return nil, ErrEnded
		}
	}
	return own, nil
}

// Bind makes c end when the login is replaced.
func (l *Login) Bind(c *Conn) { context.AfterFunc(l.replaced, c.Close) }

// Leave says that the login's tasks have ended.
func (l *Login) Leave() {
	l.replace()
	close(l.over)
	l.all.mu.Lock()
	defer l.all.mu.Unlock()
	if rest := slices.DeleteFunc(l.all.byName[l.name], func(other *Login) bool { return other == l }); len(rest) > 0 {
		l.all.byName[l.name] = rest
	} else {
		delete(l.all.byName, l.name)
	}
}
