package daemon

import (
	"cmp"
	"context"
	"reflect"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/topology"
)

// The routes for quality of service. A change is made in every subnet.
var (
	GetQoS = api.View("qos", "Return the QoS, as the qos section of a fabric file", api.Here, (*Instance).getQoS)
	SetQoS = api.Action("qos/set", "Replace the QoS", api.Here, (*Instance).setQoS)
)

// A Document is the text of a YAML file. Name stands in its errors, and is never opened.
type Document struct {
	Name string `json:"name,omitempty"`
	YAML string `json:"yaml" trim:"no"`
}

// qosFile is a fabric file that has only its qos section.
type qosFile struct {
	QoS topology.QoS `yaml:"qos"`
}

func (in *Instance) getQoS(context.Context, api.None) (Document, error) {
	return fabric.Locked(in.Fabric, func() (Document, error) {
		q := in.edits.qos
		if reflect.ValueOf(q).IsZero() {
			return Document{YAML: "qos: {}\n"}, nil
		}
		return Document{YAML: string(yamlfile.Encode(&qosFile{q}))}, nil
	})
}

var qosEverywhere = everywhere("qos/set", nil, func(in *Instance, req Document) error {
	q, err := in.parseQoS(cmp.Or(req.Name, "qos"), req.YAML)
	if err == nil {
		err = in.Cluster.SetQoS(q)
	}
	if err == nil {
		in.edits.qos = q
	}
	return err
})

func (in *Instance) setQoS(ctx context.Context, req Document) (Document, error) {
	// A file that is wrong is refused here, where reading it keeps no packet waiting.
	_, err := in.parseQoS(cmp.Or(req.Name, "qos"), req.YAML)
	if err == nil {
		_, err = needOwnMaster.Call(ctx, in.API, api.None{})
	}
	if err == nil {
		_, err = qosEverywhere(in, ctx, req)
	}
	if err != nil {
		return Document{}, err
	}
	return in.getQoS(ctx, api.None{})
}

func (in *Instance) parseQoS(name, raw string) (q topology.QoS, _ error) {
	text, err := textfile.Decode(name, []byte(raw))
	if err != nil {
		return q, err
	}
	doc, err := yamlfile.Parse(name, text)
	if err != nil {
		return q, err
	}
	var file qosFile
	if err := doc.Decode(&file); err != nil {
		return q, err
	}
	draft := *in.Topology
	draft.QoS = file.QoS
	return file.QoS, draft.Validate()
}
