package opensm

import (
	"math"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// engines are the routing engines of OpenSM, and of NVIDIA's version of it, that softib has a
// stand-in for. Case matters to OpenSM.
var engines = []string{"minhop", "updn", "dnup", "file", "ftree", "lash", "dor", "torus-2QoS", "nue", "dfsssp", "sssp", "ar_updn", "ar_ftree", "ar_dor", "ar_torus"}

func (c *confReader) applyRouting() (err error) {
	if v := c.texts["lfts_file"]; v.text != "" {
		if name := c.locate(v.line, v.text); name != "" {
			if c.Routing.File, err = textfile.ExistingPath(name); err != nil {
				return err
			}
		}
	}
	c.chooseEngine()
	if v := c.texts["lfts_file"]; c.Routing.File != "" && c.Routing.Engine != "file" && v.text != "" {
		c.Warn(v.line, "lfts_file is not used, because routing_engine is not file")
		c.Routing.File = ""
	}
	if v := c.texts["root_guid_file"]; v.text != "" {
		if name := c.locate(v.line, v.text); name != "" {
			return c.readRoots(v.line, name)
		}
	}
	return nil
}

// chooseEngine takes the first of the list that can be used. With none, OpenSM uses minhop.
func (c *confReader) chooseEngine() {
	v := c.texts["routing_engine"]
	names := strings.Fields(strings.ReplaceAll(v.text, ",", " "))
	chosen := slices.IndexFunc(names, func(name string) bool {
		return slices.Contains(engines, name) && (name != "file" || c.Routing.File != "")
	})
	if chosen >= 0 {
		c.Routing.Engine = names[chosen]
		names = slices.Delete(names, chosen, chosen+1)
	} else if c.Routing.Engine == "" {
		c.Routing.Engine = "minhop"
	}
	if len(names) > 0 {
		c.Warn(v.line, "routing_engine: softib uses %s, and not %s", c.Routing.Engine, strings.Join(names, ", "))
	}
	if chosen >= 0 && c.Routing.Engine == "dor" {
		c.Warn(v.line, "softib's dor stands in for OpenSM's, which needs each dimension on the same ports of every switch, and can deadlock on a torus")
	}
}

// readRoots reads a file with a GUID at the start of each line.
func (c *confReader) readRoots(line int, name string) error {
	text, err := textfile.ReadText(name)
	if err != nil {
		return err
	}
	c.Routing.Roots = nil
	for number, entry := range configLines(text) {
		word := strings.Fields(entry)[0]
		guid, err := parseNumber(word, math.MaxUint64)
		if err == nil {
			c.Routing.Roots = append(c.Routing.Roots, ib.GUID(guid).String())
			continue
		}
		if _, err := ib.ParseGUID(word); err != nil {
			return textfile.Errorf(name, number, "%v", err)
		}
		c.Warn(line, "root_guid_file is not used, as by OpenSM: write the GUID on line %d of %s with 0x and without colons", number, name)
		c.Routing.Roots = nil
		break
	}
	return nil
}
