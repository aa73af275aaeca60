package api

import (
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

type place struct {
	At []string `json:"at"`
}

// order has a field of each kind that real requests have.
type order struct {
	place
	Name     string            `json:"name"`
	Text     string            `json:"text" trim:"no"`
	PKey     uint16            `json:"pkey" range:"0..0xffff"`
	SL       uint8             `json:"sl" range:"0..15"`
	Priority *int              `json:"priority" range:"0..15"`
	Lanes    *int              `json:"lanes" range:"1..15"`
	Width    int               `json:"width" range:"1..12"`
	Quota    uint32            `json:"quota"`
	Share    float64           `json:"share" range:"0..1"`
	IDs      []int             `json:"ids" range:"1.."`
	Values   map[string]uint64 `json:"values"`
	Delay    time.Duration     `json:"delay_ns" range:"0.."`
	Subnet   netip.Prefix      `json:"subnet,omitzero"`
	On       bool              `json:"on"`
	Raw      []byte            `json:"raw"`
}

var refusals = map[string]string{
	`{"pkey": 65536}`:        "pkey must be a whole number from 0 to 0xffff, not 0x10000",
	`{"sl": 256}`:            "sl must be a whole number from 0 to 15, not 256",
	`{"sl": 16}`:             "sl must be a whole number from 0 to 15, not 16",
	`{"sl": 1.5}`:            "sl must be a whole number from 0 to 15, not 1.5",
	`{"sl": "abc"}`:          `sl must be a whole number from 0 to 15, not "abc"`,
	`{"SL": [1]}`:            "sl must be a whole number from 0 to 15, not a list",
	`{"priority": -1}`:       "priority must be a whole number from 0 to 15, not -1",
	`{"lanes": 0}`:           "lanes must be a whole number from 1 to 15, not 0",
	`{"quota": -1}`:          "quota must be a whole number from 0 to 4294967295, not -1",
	`{"share": 1e999}`:       "share must be a number from 0 to 1, not 1e999",
	`{"share": -0.5}`:        "share must be a number from 0 to 1, not -0.5",
	`{"ids": [1, 0]}`:        "each of ids must be a whole number, 1 or more, not 0",
	`{"at": "leaf1"}`:        `at must be a list, not "leaf1"`,
	`{"at": [{}]}`:           "each of at must be a string, not an object",
	`{"name": 7}`:            "name must be a string, not 7",
	`{"on": "yes"}`:          `on must be true or false, not "yes"`,
	`{"delay_ns": -1}`:       "delay_ns must be a whole number of nanoseconds, 0 or more, not -1",
	`{"values": {"a": -1}}`:  "a must be a whole number from 0 to 18446744073709551615, not -1",
	`{"subnet": "10.0.0.0"}`: `subnet must be an IP address with the length of its prefix, such as 10.1.0.0/24, not "10.0.0.0"`,
	`{"raw": "?"}`:           `raw must be a string in base64, not "?"`,
	`[]`:                     "the request must be an object, not a list",
	`{"name": "a"`:           "the request is not valid JSON; look at byte 12 of its 12",
	`{} {}`:                  "the request is not valid JSON; look at byte 4 of its 5",
	`{"idz": [1]}`: `the request has an unknown field "idz"; it takes at, name, text, pkey, sl, priority, lanes, width, quota, share, ` +
		`ids, values, delay_ns, subnet, on, raw`,
}

func TestABadRequestGetsAPlainSentence(t *testing.T) {
	for body, want := range refusals {
		if err := Decode([]byte(body), new(order)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}

func TestNamesAreTrimmedAndDocumentsAreNot(t *testing.T) {
	var got order
	body := `{"at": [" leaf1:3\t"], "name": " red ", "text": " a\n", "priority": 0, "lanes": null, "width": 0, "subnet": " ", "values": {" a ": 1}}`
	want := order{place: place{[]string{"leaf1:3"}}, Name: "red", Text: " a\n", Priority: new(0), Values: map[string]uint64{"a": 1}}
	if err := Decode([]byte(body), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
	var name string
	if err := Decode([]byte(`" red "`), &name); err != nil || name != "red" {
		t.Errorf("a request that is one name became %q: %v", name, err)
	}
}

func TestCheckLeavesTheCallersListAlone(t *testing.T) {
	names := []string{" a "}
	req := order{place: place{names}}
	if err := Check(&req); err != nil || req.At[0] != "a" || names[0] != " a " {
		t.Errorf("the request has %q and the caller %q: %v", req.At, names, err)
	}
	if err := Check(&order{Share: math.NaN()}); err == nil || !strings.Contains(err.Error(), "share must be a number from 0 to 1") {
		t.Errorf("NaN gives %v", err)
	}
}

func TestAFlagGetsTheSameWordsAsJSON(t *testing.T) {
	var o order
	for _, c := range []struct {
		at         any
		text, body string
	}{
		{&o.PKey, "0x10000", `{"pkey": 65536}`}, {&o.SL, "256", `{"sl": 256}`}, {&o.SL, "1.5", `{"sl": 1.5}`}, {&o.SL, "abc", `{"sl": "abc"}`},
		{&o.Priority, "-1", `{"priority": -1}`}, {&o.Lanes, "0", `{"lanes": 0}`}, {&o.Subnet, "10.0.0.0", `{"subnet": "10.0.0.0"}`},
	} {
		if err := FieldAt(&o, c.at).Parse(c.text, c.at); err == nil || err.Error() != refusals[c.body] {
			t.Errorf("%s: got %v, want %s", c.text, err, refusals[c.body])
		}
	}
	for at, text := range map[any]string{&o.PKey: " 0X8001", &o.SL: "010", &o.Priority: "0", &o.Share: "1e-7"} {
		if err := FieldAt(&o, at).Parse(text, at); err != nil {
			t.Error(err)
		}
	}
	if want := (order{PKey: 0x8001, SL: 10, Priority: new(0), Share: 1e-7}); !reflect.DeepEqual(o, want) {
		t.Errorf("got %+v, want %+v", o, want)
	}
}

func FuzzDecode(f *testing.F) {
	for body := range refusals {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var o order
		for _, err := range []error{Decode([]byte(text), &o), FieldAt(&o, &o.SL).Parse(text, &o.SL)} {
			if err == nil {
				continue
			}
			for _, leak := range []string{"json:", "Go ", "strconv", "netip"} {
				if strings.Contains(err.Error(), leak) && !strings.Contains(text, leak) && !strings.Contains(text, `\`) {
					t.Errorf("Go's own words reach the user: %v", err)
				}
			}
		}
	})
}
