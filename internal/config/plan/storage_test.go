package plan_test

import (
	"strings"
	"testing"

	"github.com/softib/softib/topology"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]topology.Size{"512": 512, "64MiB": 64 << 20, "1.5g": 3 << 29, "2 GB": 2e9, "1Ki": 1024, "2T": 2 << 40, "1,048,576": 1 << 20, "0,125G": 128 << 20, "-1": 0, "0.1": 0, "9000000P": 0, "": 0} {
		var got, back topology.Size
		if err := got.UnmarshalText([]byte(text)); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
		if err := back.UnmarshalText([]byte(want.String())); err != nil || back != want {
			t.Errorf("%v reads back as %d, %v", want, back, err)
		}
	}
}

func TestBadStorage(t *testing.T) {
	const array = "arrays: [{name: a, luns: [{size: 1M}]}]"
	for section, want := range map[string]string{
		"targets: [{name: x, luns: [{size: 1M}]}]":                                     `not in the list "hosts"`,
		"targets: [{name: s}]":                                                         "no volumes",
		"targets: [{name: s, iqn: disks, luns: [{size: 1M}]}]":                         "not an iSCSI name",
		"targets: [{name: s, luns: [{size: 1M}, {size: 1M}]}]":                         "two volumes are LUN 0",
		"targets: [{name: s, luns: [{size: 1000}]}]":                                   "whole number of blocks",
		"targets: [{name: s, luns: [{size: 1M, initiators: [nobody]}]}]":               "nobody",
		"targets: [{name: s, luns: [{size: 1M, partitions: [red]}]}]":                  "no partition",
		"fibre-channel: {" + array + "}":                                               "needs both",
		"fibre-channel: {gateways: [{name: s, attach: x}], " + array + "}":             "loop or e-port",
		"fibre-channel: {gateways: [s], zones: [{members: [\"a:3\"]}], " + array + "}": "members",
	} {
		_, err := topology.Parse("f.yaml", []byte("version: 1\nhosts: [n, s]\nlinks: [n s]\nstorage:\n  "+section))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "f.yaml:5") {
			t.Errorf("%s: got %v, want %q at line 5", section, err, want)
		}
	}
}
