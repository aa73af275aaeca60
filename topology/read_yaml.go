package topology

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
)

// A yamlReader builds a fabric from the YAML form, and remembers which entry gave
// each node and link, so that a flaw gets a line.
type yamlReader struct {
	source
	doc      *yamlfile.Document
	file     fabricFile
	fabric   *Fabric
	ports    int
	nodeFrom map[int]path
	linkFrom map[int]path
}

func (s source) readYAML(text string) (*Fabric, error) {
	doc, err := yamlfile.Parse(s.name, text)
	if err != nil {
		return nil, err
	}
	r := &yamlReader{source: s, doc: doc, nodeFrom: make(map[int]path), linkFrom: make(map[int]path)}
	decode := func() error { return doc.Decode(&r.file) }
	for _, step := range []func() error{r.checkVersion, decode, r.start, r.addNodes, r.addLinks, r.addOpenSM, r.addSections, r.addGateways, r.validate} {
		if err := step(); err != nil {
			return nil, r.locate(err)
		}
	}
	return r.fabric, nil
}

func (r *yamlReader) validate() error {
	c := &checker{Fabric: r.fabric}
	err := c.checkAll()
	notes := report{file: r.name}
	for _, s := range c.strangers {
		// The reader of a file that this one names has already warned of its own.
		if g, _ := ParseGUID(s.message); !c.aliases[g] && r.doc.Line(s.at...) != 0 {
			notes.warn(r.doc.Line(s.at...), "%v: no port of the fabric has the GUID %s", s.at, s.message)
		}
	}
	r.fabric.Warnings = append(r.fabric.Warnings, notes.finish()...)
	return err
}

// locate gives a flaw its file and line.
func (r *yamlReader) locate(err error) error {
	var bad *flaw
	if !errors.As(err, &bad) {
		return err
	}
	at := bad.at
	if i, ok := bad.within(inNodes); ok {
		at = r.nodeFrom[i]
	} else if i, ok := bad.within(inLinks); ok {
		at = r.linkFrom[i]
	}
	return textfile.Errorf(r.name, r.doc.Line(at...), "%v", bad)
}

func flawAt(at path, err error) error {
	if err == nil {
		return nil
	}
	return &flaw{at, err.Error()}
}

// checkVersion comes before the keys, which a later version may have more of.
func (r *yamlReader) checkVersion() error {
	text := r.doc.Text("version")
	if text == "" {
		return textfile.Errorf(r.name, 1, `the file does not give its version: add the line "version: %d"`, formatVersion)
	}
	if v, err := strconv.ParseFloat(text, 64); err != nil || v != formatVersion {
		return flawAt(path{"version"}, fmt.Errorf("this softib reads version %d, not %s: correct it, or use a newer softib", formatVersion, textfile.Quote(text)))
	}
	return nil
}

// A generator is a short form of a whole fabric.
type generator interface{ Build() (*Fabric, error) }

// start makes the fabric that the lists add to.
func (r *yamlReader) start() error {
	file := &r.file
	starts := []struct {
		key string
		generator
	}{{"leaf-spine", file.LeafSpine}, {"fat-tree", file.FatTree}, {"rail", file.Rail}, {"torus", file.Torus}, {"dragonfly", file.Dragonfly}}
	r.fabric = new(Fabric)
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
			return flawAt(path{s.key}, fmt.Errorf("the fabric already comes from %s: keep one", chosen))
		}
		if rate := g.Elem().FieldByName("Rate"); rate.IsZero() {
			rate.Set(reflect.ValueOf(file.Rate))
		}
		var err error
		if r.fabric, err = s.Build(); err != nil {
			return flawAt(path{s.key}, err)
		}
		chosen = s.key
	}
	return nil
}

func (r *yamlReader) importFabric() error {
	at := path{"import"}
	if r.depth == maxDepth {
		return flawAt(at, fmt.Errorf("imports go more than %d deep: does a file import itself?", maxDepth))
	}
	name, err := r.sibling(r.file.Import)
	if err == nil {
		r.fabric, err = source{name, true, r.depth + 1}.load()
	}
	return r.fromOtherFile(at, err)
}

// fromOtherFile keeps an error that has its own place, and puts others at the key.
func (r *yamlReader) fromOtherFile(at path, err error) error {
	if errors.As(err, new(*textfile.Problem)) {
		return err
	}
	return flawAt(at, err)
}

// sibling returns the path of a file that this one names.
func (s source) sibling(name string) (string, error) {
	if !s.disk {
		return "", errors.New("only a fabric that is read from a file can name other files")
	}
	if filepath.IsAbs(name) {
		return name, nil
	}
	return filepath.Join(filepath.Dir(s.name), name), nil
}

func (r *yamlReader) addOpenSM() error {
	files := r.file.OpenSM
	if files == (OpenSMFiles{}) {
		return nil
	}
	if err := (&checker{Fabric: r.fabric}).run(checkNodes, checkGUIDs, checkLinks); err != nil {
		return err
	}
	for _, name := range []*string{&files.Conf, &files.Partitions, &files.QoSPolicy, &files.NodeNameMap} {
		if *name == "" {
			continue
		}
		var err error
		if *name, err = r.sibling(*name); err != nil {
			return flawAt(path{"opensm"}, err)
		}
	}
	return r.fromOtherFile(path{"opensm"}, r.fabric.ReadOpenSM(files))
}

// addSections lays the values of the file over those of an import.
func (r *yamlReader) addSections() error {
	own := &r.file.Sections
	if err := r.findRoutes(path{"routing"}, &own.Routing); err != nil {
		return err
	}
	for i := range own.Overrides {
		if err := r.findRoutes(path{"subnets", i, "routing"}, &own.Overrides[i].Routing); err != nil {
			return err
		}
	}
	if err := r.findImages(&own.Storage); err != nil {
		return err
	}
	overlay(reflect.ValueOf(&r.fabric.Sections).Elem(), reflect.ValueOf(*own))
	return nil
}

// findRoutes makes the path of a file of routes absolute. Naming one chooses its engine.
func (r *yamlReader) findRoutes(at path, routing *Routing) error {
	if routing.File == "" {
		return nil
	}
	name, err := r.sibling(routing.File)
	if err == nil {
		routing.File, err = existingPath(name)
	}
	routing.Engine = cmp.Or(routing.Engine, "file")
	return flawAt(at.with("file"), err)
}

func existingPath(name string) (string, error) {
	if _, err := os.Stat(name); err != nil {
		return "", err
	}
	return filepath.Abs(name)
}
