package api

import (
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
)

// FieldAt returns the field of the request *req that the pointer at points to.
func FieldAt(req, at any) Field {
	request, target := reflect.ValueOf(req).Elem(), reflect.ValueOf(at)
	for _, f := range Fields(request.Type()) {
		if request.FieldByIndex(f.Index).Addr().Equal(target) {
			return f
		}
	}
	panic("api: the pointer is not to a field of " + request.Type().String())
}

// Parse sets the field, which at points to, from the text of a command-line flag. It refuses
// what [Decode] would, in the same words. A whole number is decimal, or hexadecimal after 0x.
func (f Field) Parse(text string, at any) error {
	field := reflect.ValueOf(at).Elem()
	parsed := reflect.New(field.Type()).Elem()
	if err := f.decode(asJSON(strings.TrimSpace(text), field.Type()), parsed); err != nil {
		return err
	}
	if err := f.check(parsed, false); err != nil {
		return err
	}
	field.Set(parsed)
	return nil
}

// asJSON writes text as a JSON number if it is a number and t wants one, and otherwise as a string.
func asJSON(text string, t reflect.Type) []byte {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if isNumber(t) && !isText(t) {
		digits, base := strings.ToLower(text), 10
		if rest, isHex := strings.CutPrefix(digits, "0x"); isHex {
			digits, base = rest, 16
		}
		if whole, ok := new(big.Int).SetString(digits, base); ok {
			return whole.Append(nil, 10)
		}
		if x, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(x) && !math.IsInf(x, 0) {
			return strconv.AppendFloat(nil, x, 'g', -1, 64)
		}
	}
	quoted, _ := json.Marshal(text) // a string always can be
	return quoted
}
