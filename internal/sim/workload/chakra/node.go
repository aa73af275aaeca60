package chakra

import (
	"errors"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of fields, from Chakra's et_def.proto.
const (
	nodeID, nodeName, nodeType                = 1, 2, 3
	nodeControlDeps, nodeDataDeps, nodeMicros = 4, 5, 7
	nodeAttribute                             = 10

	attributeName                    = 1
	attributeDouble, attributeFloat  = 3, 5
	attributeSint32, attributeSint64 = 15, 17
	attributeBools, attributeString  = 28, 29
)

// The types of node that communicate.
const sendNode, receiveNode, collectiveNode = 5, 6, 7

var errDamaged = errors.New("it is not a protocol buffer")

// A node is what softib uses of a Chakra node.
type node struct {
	id, kind, micros uint64
	name             string
	// control and data are the nodes that it depends on.
	control, data []uint64
	// numbers has the attributes that are numbers or booleans, and group the attribute pg_name.
	numbers map[string]int64
	group   string
	// involved is the attribute involved_dim, with 0 for false.
	involved []uint64
}

// eachField visits the fields of a message. A field is a number, or else bytes.
func eachField(message []byte, visit func(field protowire.Number, number uint64, bytes []byte) error) error {
	for len(message) > 0 {
		field, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return errDamaged
		}
		var number uint64
		var bytes []byte
		switch message = message[n:]; kind {
		case protowire.VarintType:
			number, n = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			number, n = protowire.ConsumeFixed64(message)
		case protowire.Fixed32Type:
			var short uint32
			short, n = protowire.ConsumeFixed32(message)
			number = uint64(short)
		case protowire.BytesType:
			bytes, n = protowire.ConsumeBytes(message)
		default:
			n = -1
		}
		if n < 0 {
			return errDamaged
		}
		if err := visit(field, number, bytes); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

func (n *node) decode(message []byte) error {
	clear(n.numbers)
	*n = node{control: n.control[:0], data: n.data[:0], numbers: n.numbers}
	return eachField(message, func(field protowire.Number, number uint64, bytes []byte) (err error) {
		switch field {
		case nodeID:
			n.id = number
		case nodeName:
			n.name = string(bytes)
		case nodeType:
			n.kind = number
		case nodeMicros:
			n.micros = number
		case nodeControlDeps:
			n.control, err = appendRepeated(n.control, number, bytes)
		case nodeDataDeps:
			n.data, err = appendRepeated(n.data, number, bytes)
		case nodeAttribute:
			err = n.decodeAttribute(bytes)
		}
		return err
	})
}

// appendRepeated reads a repeated number, which comes alone or packed with others.
func appendRepeated(list []uint64, alone uint64, packed []byte) ([]uint64, error) {
	if packed == nil {
		return append(list, alone), nil
	}
	for len(packed) > 0 {
		number, n := protowire.ConsumeVarint(packed)
		if n < 0 {
			return nil, errDamaged
		}
		list, packed = append(list, number), packed[n:]
	}
	return list, nil
}

// decodeAttribute takes a number of any type, since writers differ in which they use.
func (n *node) decodeAttribute(message []byte) error {
	var name, text string
	var value int64
	var isNumber bool
	var bools []byte
	err := eachField(message, func(field protowire.Number, number uint64, bytes []byte) error {
		switch {
		case field == attributeName:
			name = string(bytes)
		case field == attributeString:
			text = string(bytes)
		case field == attributeBools:
			bools = bytes
		case bytes != nil: // another list, or the attribute's description
		case field == attributeDouble:
			value, isNumber = int64(math.Float64frombits(number)), true
		case field == attributeFloat:
			value, isNumber = int64(math.Float32frombits(uint32(number))), true
		case field == attributeSint32 || field == attributeSint64:
			value, isNumber = protowire.DecodeZigZag(number), true
		default:
			value, isNumber = int64(number), true
		}
		return nil
	})
	switch {
	case err != nil:
	case name == "involved_dim":
		err = eachField(bools, func(_ protowire.Number, number uint64, bytes []byte) (err error) {
			n.involved, err = appendRepeated(n.involved, number, bytes)
			return err
		})
	case name == "pg_name" && isNumber:
		n.group = strconv.FormatInt(value, 10)
	case name == "pg_name":
		n.group = text
	case isNumber:
		n.numbers[name] = value
	}
	return err
}

// checkMetadata tells the first message of a trace from a node. It has only a version and attributes.
func checkMetadata(message []byte) error {
	return eachField(message, func(_ protowire.Number, _ uint64, bytes []byte) error {
		if bytes == nil {
			return errors.New("it has a number where text belongs")
		}
		return nil
	})
}
