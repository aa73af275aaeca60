package findings

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/savefile"
)

// List returns what has been found so far.
var List = api.Private("findings", "List the mistakes that a strict fabric has found in programs", gather, (*Service).list)

// maxKept is the most findings of each level that are kept.
const maxKept = 10000

// A Mode says what a fabric does about programs' mistakes.
type Mode string

// The modes.
const (
	Off  Mode = "off"
	On   Mode = "on"
	Fail Mode = "fail"
)

// Options say what becomes of findings.
type Options struct {
	// Fail has a warning fail the job.
	Fail         bool
	Suppressions []Suppression
	// Files get the report when the fabric ends.
	Files []string
	// Print, if set, gets each warning as it is found, and what a program with source lines has left at its exit.
	// It is not called again for the same place on another host.
	Print func(Finding)
}

// Programs are those on the fabric's hosts.
type Programs interface {
	// NoticeExits returns when all that belonged to programs that have ended is gone.
	NoticeExits()
}

// A Service has a fabric's findings.
type Service struct {
	Options
	mode     Mode
	programs Programs
	// arrived wakes the goroutine that prints, which closes printed when it ends.
	arrived, printed chan struct{}
	closing          sync.Once
	closeError       error

	mu      sync.Mutex
	entries []*entry
	byKey   map[key]*entry
	kept    map[finding.Level]int
	omitted int
	closed  bool
	// others has the findings of the parts that this one has ended.
	others Report
}

// A key is what the repeats of a finding have in common.
type key struct{ name, place, host string }

type entry struct {
	key
	count int
	// hidden is set if a suppression has matched with no need for symbols.
	hidden bool
	// prints is set for a warning, and for what is left at exit.
	prints bool
	// described returns nil if a suppression matches.
	described func() *Finding
}

// Start has the service take the findings of a fabric, if that is strict.
func Start(env *service.Env, programs Programs, opts Options) (*Service, error) {
	svc := &Service{Options: opts, mode: Off, programs: programs, byKey: map[key]*entry{}, kept: map[finding.Level]int{}}
	if !env.Engine.Strict {
		return svc, nil
	}
	if svc.mode = On; opts.Fail {
		svc.mode = Fail
	}
	stock, err := parseSuppressions("stock.supp", stockText)
	// An empty report shows now whether the files can be written, and replaces that of an earlier run.
	if err = errors.Join(err, svc.save()); err != nil {
		return nil, err
	}
	svc.Suppressions = slices.Concat(stock, opts.Suppressions)
	svc.arrived, svc.printed = make(chan struct{}, 1), make(chan struct{})
	go svc.print()
	env.Fabric.Do(func() { env.Fabric.OnFinding = svc.add })
	return svc, nil
}

func (svc *Service) add(f finding.Finding) (suppressed bool) {
	stack := mainStack(&f)
	modules := modulesOf(stack)
	k := key{f.Kind.Name, strings.Join(modules, " "), f.Node}
	if len(modules) == 0 {
		k.place = f.Cause
	}
	svc.mu.Lock()
	defer svc.mu.Unlock()
	switch e := svc.byKey[k]; {
	case svc.closed:
		return false
	case e != nil:
		e.count++
		return e.hidden
	}
	e := &entry{key: k, count: 1, hidden: suppresses(svc.Suppressions, k.name, modules)}
	if svc.kept[f.Kind.Level] == maxKept {
		if f.Kind.Level == finding.Warning && !e.hidden {
			svc.omitted++
		}
		return e.hidden
	}
	e.described = sync.OnceValue(func() *Finding {
		if e.hidden || suppresses(svc.Suppressions, k.name, sourcesOf(stack)) {
			return nil
		}
		return new(describe(&f))
	})
	svc.kept[f.Kind.Level]++
	svc.entries, svc.byKey[k] = append(svc.entries, e), e
	if e.prints = f.Kind.Level == finding.Warning || f.Kind == finding.LeftAtExit; e.prints {
		select {
		case svc.arrived <- struct{}{}:
		default:
		}
	}
	return e.hidden
}

func (svc *Service) print() {
	defer close(svc.printed)
	seen, next := map[key]bool{}, 0
	for range svc.arrived {
		svc.mu.Lock()
		fresh := svc.entries[next:]
		next = len(svc.entries)
		svc.mu.Unlock()
		for _, e := range fresh {
			if anywhere := (key{name: e.name, place: e.place}); e.prints && !seen[anywhere] && svc.Print != nil && e.described() != nil && e.described().isWorthPrinting() {
				seen[anywhere] = true
				svc.Print(*e.described())
			}
		}
	}
}

// Report returns what this part has found, with what it has taken over from others.
func (svc *Service) Report() Report {
	svc.mu.Lock()
	r := Report{Version: Version, Mode: svc.mode, Findings: []Finding{}, Omitted: svc.omitted}
	entries, others := make([]entry, len(svc.entries)), svc.others
	for i, e := range svc.entries {
		entries[i] = *e
	}
	svc.mu.Unlock()
	for _, e := range entries {
		if f := e.described(); f == nil {
			r.Suppressed++
		} else {
			r.Findings = append(r.Findings, *f)
			r.Findings[len(r.Findings)-1].Count = e.count
		}
	}
	r.add(others)
	return r
}

// TakeOver adds the report of a part that has ended.
func (svc *Service) TakeOver(r Report) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	svc.others.add(r)
}

func (svc *Service) list(context.Context, api.None) (Report, error) {
	svc.programs.NoticeExits()
	return svc.Report(), nil
}

func gather(ctx context.Context, parts api.Parts[api.None, Report], _ api.None) (Report, error) {
	reports, err := parts.Each(ctx, api.None{})
	if err != nil {
		return Report{}, err
	}
	for _, other := range reports[1:] {
		reports[0].add(other)
	}
	return reports[0], nil
}

// Close is called before the remaining programs are killed, since what those leave behind is no mistake of theirs.
// It may be called more than once.
func (svc *Service) Close() error {
	svc.closing.Do(func() { svc.closeError = svc.finish() })
	return svc.closeError
}

func (svc *Service) finish() error {
	if svc.mode == Off {
		return nil
	}
	svc.programs.NoticeExits()
	svc.mu.Lock()
	svc.closed = true
	close(svc.arrived)
	svc.mu.Unlock()
	<-svc.printed
	return svc.save()
}

func (svc *Service) save() (err error) {
	if len(svc.Files) == 0 {
		return nil
	}
	report := svc.Report()
	for _, path := range svc.Files {
		content, failed := report.encode(path)
		if failed == nil {
			failed = savefile.Write(path, content, 0o666)
		}
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("the report of findings: %w", failed))
		}
	}
	return err
}
