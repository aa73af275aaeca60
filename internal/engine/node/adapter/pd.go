package adapter

import "github.com/softib/softib/internal/engine/finding"

// A PD is a protection domain.
type PD struct {
	// Made is where a program made it, in a strict fabric.
	Made    *finding.Stack
	adapter *Adapter
	users   int
	freed   bool
}

// AllocPD returns a new protection domain.
func (a *Adapter) AllocPD() (*PD, error) {
	if err := a.claim(PDs); err != nil {
		return nil, err
	}
	return &PD{adapter: a, Made: a.Env.Caller}, nil
}

// Dealloc ends a domain that nothing uses.
func (pd *PD) Dealloc() error {
	if pd.users > 0 {
		return pd.adapter.Refuse(ErrBusy, 0, "the protection domain still has %d QPs, regions or other objects", pd.users)
	}
	if !pd.freed {
		pd.freed = true
		pd.adapter.used[PDs]--
	}
	return nil
}

func (pd *PD) claim(r Resource) error {
	if pd.freed {
		return pd.adapter.Refuse(ErrInvalid, 0, "the protection domain has been deallocated")
	}
	err := pd.adapter.claim(r)
	if err == nil {
		pd.users++
	}
	return err
}

func (pd *PD) release(r Resource) {
	pd.users--
	pd.adapter.used[r]--
}
