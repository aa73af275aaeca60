package htmlreport

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"strings"

	"github.com/softib/softib/internal/doctor"
	"github.com/softib/softib/internal/shape"
	"github.com/softib/softib/topology"
)

//go:embed page.html
var pageText string

// A Report is what the page shows.
type Report struct {
	// Files is empty for a running fabric.
	Files, Plans []string
	Fabric       *topology.Fabric
	Findings     []doctor.Finding
}

type page struct {
	Title, Plans string
	Facts        []fact
	Total        int
	Sections     []*section
	Map          *drawing
}

type fact struct{ Name, Value string }

// A section is the findings of one kind.
type section struct {
	Kind     string
	Findings []numbered
}

type numbered struct {
	doctor.Finding
	Number int
	OnMap  bool
}

// Write writes the page.
func Write(w io.Writer, r Report) error {
	s := shape.Infer(r.Fabric, nil)
	p := page{Title: baseNames(r.Files), Plans: baseNames(r.Plans), Facts: facts(r.Fabric, s), Total: len(r.Findings), Map: draw(r.Fabric, s)}
	if p.Title == "" {
		p.Title = "the running fabric"
	}
	sections, number := map[string]*section{}, 0
	for _, f := range r.Findings {
		if sections[f.Kind] == nil {
			sections[f.Kind] = &section{Kind: f.Kind}
			p.Sections = append(p.Sections, sections[f.Kind])
		}
		sections[f.Kind].Findings = append(sections[f.Kind].Findings, numbered{Finding: f})
	}
	for _, sec := range p.Sections {
		for i := range sec.Findings {
			number++
			f := &sec.Findings[i]
			f.Number, f.OnMap = number, p.Map.mark(number, f.Finding)
		}
	}
	t, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

func baseNames(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		if names[i] = filepath.Base(path); path == "-" {
			names[i] = "standard input"
		}
	}
	return strings.Join(names, ", ")
}

func facts(f *topology.Fabric, s *shape.Shape) []fact {
	var perTier []int
	for _, tier := range s.Tiers {
		if perTier = append(perTier, make([]int, max(tier-len(perTier), 0))...); tier > 0 {
			perTier[tier-1]++
		}
	}
	list := []fact{{"Hosts", fmt.Sprint(len(f.Hosts()))}}
	if s.Rails > 1 && s.RailOptimised {
		list = append(list, fact{"Rails, on separate leaves", fmt.Sprint(s.Rails)})
	} else if s.Rails > 1 {
		list = append(list, fact{"Rails, on one leaf", fmt.Sprint(s.Rails)})
	}
	for i, n := range perTier {
		list = append(list, fact{fmt.Sprintf("Switches in tier %d", i+1), fmt.Sprint(n)})
	}
	pods := 0
	for _, p := range s.Pods {
		if s.Tiers[p.Lower[0]] == 1 {
			pods++
		}
	}
	if pods > 1 {
		list = append(list, fact{"Pods", fmt.Sprint(pods)})
	}
	return append(list, fact{"Links", fmt.Sprint(len(f.Links))})
}
