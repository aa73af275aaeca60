package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"reflect"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
)

// The routes for quality of service.
var (
	GetQoS = api.View("qos", "Return the QoS, as the qos section of a fabric file", api.Here, func(f *Fabric, _ context.Context, _ api.None) (QoSDocument, error) {
		return describeQoS(f.Description().QoS), nil
	})
	SetQoS = operation("qos/set", "Replace the QoS", answerWith[QoSDocument](GetQoS))
)

// A Document is the text of a YAML file. Name stands in its errors, and is never opened.
type Document struct {
	Name string `json:"name,omitempty"`
	YAML string `json:"yaml" trim:"no"`
}

// A QoSDocument is a fabric file that has only its qos section. As an operation, it replaces the QoS of every subnet.
type QoSDocument struct {
	Document
	// Revision names the QoS that was read. A change that gives it is refused if the QoS is by then another.
	Revision string `json:"revision,omitempty"`
}

type qosFile struct {
	QoS plan.QoS `yaml:"qos"`
}

func describeQoS(q plan.QoS) QoSDocument {
	text := []byte("qos: {}\n")
	if !reflect.ValueOf(q).IsZero() {
		text = yamlfile.Encode(&qosFile{q})
	}
	digest := sha256.Sum256(text)
	return QoSDocument{Document{YAML: string(text)}, hex.EncodeToString(digest[:8])}
}

func (op QoSDocument) edit(d *draft) error {
	if op.Revision != "" && op.Revision != describeQoS(d.QoS).Revision {
		return errors.New("the QoS has been changed since it was read; read it again, and repeat your change")
	}
	name := cmp.Or(op.Name, "qos")
	text, err := textfile.Decode(name, []byte(op.YAML))
	if err != nil {
		return err
	}
	doc, err := yamlfile.Parse(name, text)
	if err != nil {
		return err
	}
	var file qosFile
	if err := doc.Decode(&file); err != nil {
		return err
	}
	err = ReplaceQoS(file).edit(d)
	if flaw, ok := errors.AsType[*plan.Flaw](err); ok {
		return textfile.Errorf(name, doc.Line(flaw.At...), "%v", flaw)
	}
	return err
}

// ReplaceQoS replaces the QoS of every subnet. A table that it leaves out returns to the default.
type ReplaceQoS struct {
	QoS plan.QoS `json:"-"`
}

func (op ReplaceQoS) edit(d *draft) error {
	if err := d.checkMasters(); err != nil {
		return err
	}
	d.QoS = op.QoS
	for i := range d.Overrides {
		d.Overrides[i].QoS = plan.QoS{}
	}
	return d.ValidatePolicies()
}
