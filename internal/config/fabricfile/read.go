package fabricfile

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"

	"github.com/softib/softib/internal/config/opensm"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
)

// A yamlReader builds a fabric from the YAML form, and remembers which entry gave
// each node and link, so that a flaw gets a line.
type yamlReader struct {
	textfile.Source
	doc    *yamlfile.Document
	file   fabricFile
	fabric *plan.Fabric
	// named is as in Draft.
	named    map[int]bool
	ports    int
	nodeFrom map[int]plan.Path
	linkFrom map[int]plan.Path
}

func readYAML(s textfile.Source, text string) (Draft, error) {
	doc, err := yamlfile.Parse(s.Name, text)
	if err != nil {
		return Draft{}, err
	}
	r := &yamlReader{Source: s, doc: doc, named: map[int]bool{}, nodeFrom: make(map[int]plan.Path), linkFrom: make(map[int]plan.Path)}
	decode := func() error { return doc.Decode(&r.file) }
	for _, step := range []func() error{r.checkVersion, decode, r.start, r.addNodes, r.addLinks, r.addOpenSM, r.addSections, r.addGateways, r.validate} {
		if err := step(); err != nil {
			return Draft{}, r.locate(err)
		}
	}
	return Draft{r.fabric, r.named}, nil
}

func (r *yamlReader) validate() error {
	unknownGUIDs, err := r.fabric.Review()
	notes := textfile.Report{File: r.Name}
	for _, s := range unknownGUIDs {
		// The reader of a file that this one names has already warned of its own.
		if r.doc.Line(s.At...) != 0 {
			notes.Warn(r.doc.Line(s.At...), "%v: no port of the fabric has the GUID %s", s.At, s.Message)
		}
	}
	r.fabric.Warnings = append(r.fabric.Warnings, notes.Finish()...)
	return err
}

// locate gives a flaw its file and line.
func (r *yamlReader) locate(err error) error {
	var bad *plan.Flaw
	if !errors.As(err, &bad) {
		return err
	}
	at := bad.At
	if i, ok := bad.Within(plan.InNodes); ok {
		at = r.nodeFrom[i]
	} else if i, ok := bad.Within(plan.InLinks); ok {
		at = r.linkFrom[i]
	}
	return textfile.Errorf(r.Name, r.doc.Line(at...), "%v", bad)
}

// checkVersion comes before the keys, which a later version may have more of.
func (r *yamlReader) checkVersion() error {
	text := r.doc.Text("version")
	if text == "" {
		return textfile.Errorf(r.Name, 1, `the file does not give its version: add the line "version: %d"`, formatVersion)
	}
	if v, err := strconv.ParseFloat(text, 64); err != nil || v != formatVersion && v != latestVersion {
		return plan.FlawAt(plan.Path{"version"}, fmt.Errorf("this softib reads versions %d and %d, not %s: correct it, or use a newer softib", formatVersion, latestVersion, textfile.Quote(text)))
	}
	return nil
}

// A generator is a short form of a whole fabric.
type generator interface{ Build() (*plan.Fabric, error) }

// start makes the fabric that the lists add to.
func (r *yamlReader) start() error {
	file := &r.file
	starts := []struct {
		key string
		generator
	}{{"leaf-spine", file.LeafSpine}, {"fat-tree", file.FatTree}, {"rail", file.Rail}, {"torus", file.Torus}, {"dragonfly", file.Dragonfly}}
	r.fabric = new(plan.Fabric)
	chosen := ""
	if file.Import != "" {
		chosen = "import"
		if err := r.importFabric(); err != nil {
			return err
		}
	}
	for _, s := range starts {
		g := reflect.ValueOf(s.generator)
		if g.IsNil() {
			continue
		}
		if chosen != "" {
			return plan.FlawAt(plan.Path{s.key}, fmt.Errorf("the fabric already comes from %s: keep one", chosen))
		}
		if rate := g.Elem().FieldByName("Rate"); rate.IsZero() {
			rate.Set(reflect.ValueOf(file.Rate))
		}
		var err error
		if r.fabric, err = s.Build(); err != nil {
			return plan.FlawAt(plan.Path{s.key}, err)
		}
		chosen = s.key
	}
	return nil
}

func (r *yamlReader) importFabric() error {
	at := plan.Path{"import"}
	if r.Depth == textfile.MaxNesting {
		return plan.FlawAt(at, fmt.Errorf("imports go more than %d deep: does a file import itself?", textfile.MaxNesting))
	}
	name, err := r.Sibling(r.file.Import)
	if err == nil {
		var imported Draft
		imported, err = loadFile(textfile.Source{Name: name, OnDisk: true, Depth: r.Depth + 1})
		r.fabric, r.named = imported.Fabric, imported.named
	}
	return r.fromOtherFile(at, err)
}

// fromOtherFile keeps an error that has its own place, and puts others at the key.
func (r *yamlReader) fromOtherFile(at plan.Path, err error) error {
	if errors.As(err, new(*textfile.Problem)) {
		return err
	}
	return plan.FlawAt(at, err)
}

func (r *yamlReader) addOpenSM() error {
	files := r.file.OpenSM
	if files == (opensm.Files{}) {
		return nil
	}
	if err := r.fabric.ValidateCabling(); err != nil {
		return err
	}
	for _, name := range []*string{&files.Conf, &files.Partitions, &files.QoSPolicy, &files.NodeNameMap} {
		if *name == "" {
			continue
		}
		var err error
		if *name, err = r.Sibling(*name); err != nil {
			return plan.FlawAt(plan.Path{"opensm"}, err)
		}
	}
	return r.fromOtherFile(plan.Path{"opensm"}, opensm.Read(r.fabric, files))
}

// addSections lays the values of the file over those of an import.
func (r *yamlReader) addSections() error {
	own := &r.file.Sections
	if err := r.findRoutes(plan.Path{"routing"}, &own.Routing); err != nil {
		return err
	}
	for i := range own.Overrides {
		if err := r.findRoutes(plan.Path{"subnets", i, "routing"}, &own.Overrides[i].Routing); err != nil {
			return err
		}
	}
	if err := r.findImages(&own.Storage); err != nil {
		return err
	}
	plan.Overlay(reflect.ValueOf(&r.fabric.Sections).Elem(), reflect.ValueOf(*own))
	return nil
}

// findRoutes makes the path of a file of routes absolute. Naming one chooses its engine.
func (r *yamlReader) findRoutes(at plan.Path, routing *plan.Routing) error {
	if routing.File == "" {
		return nil
	}
	name, err := r.Sibling(routing.File)
	if err == nil {
		routing.File, err = textfile.ExistingPath(name)
	}
	routing.Engine = cmp.Or(routing.Engine, "file")
	return plan.FlawAt(at.With("file"), err)
}

// findImages makes the paths of images absolute.
func (r *yamlReader) findImages(s *plan.Storage) error {
	find := func(list plan.Path, volumes []plan.Volume) error {
		for i := range volumes {
			if v := &volumes[i]; v.File != "" {
				name, err := r.Sibling(v.File)
				if err == nil {
					v.File, err = filepath.Abs(name)
				}
				if err != nil {
					return plan.FlawAt(list.With("luns", i, "file"), err)
				}
			}
		}
		return nil
	}
	var err error
	for i, t := range s.Targets {
		err = cmp.Or(err, find(plan.Path{"storage", "targets", i}, t.LUNs))
	}
	for i, a := range s.FibreChannel.Arrays {
		err = cmp.Or(err, find(plan.Path{"storage", "fibre-channel", "arrays", i}, a.LUNs))
	}
	return err
}
