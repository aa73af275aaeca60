package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

func TestAPageNamesValuesAndKeepsListings(t *testing.T) {
	cmd := &cobra.Command{Use: "script", Long: "It reads:\n\n  version: 1\n  faults: []"}
	cmd.Flags().String("file", "", "read this `FILE`")
	describe(cmd)
	var page strings.Builder
	if err := doc.GenMan(cmd, nil, &page); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"--file FILE", "read this FILE", "\n  version: 1\n  faults: []\n", "OPTIONS"} {
		if strings.Count(page.String(), want) != 1 {
			t.Errorf("%q is not there once:\n%s", want, &page)
		}
	}
}
