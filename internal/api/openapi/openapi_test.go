package openapi

import (
	"context"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"github.com/softib/softib/internal/api"
)

// Failure has the name of a type in package api.
type Failure struct {
	Cause string `json:"cause,omitempty"`
}

type Change struct {
	SL     uint8        `json:"sl" range:"1..15"`
	Subnet netip.Prefix `json:"subnet"`
}

var (
	_ = api.View("a", "Show", api.Here, func(int, context.Context, api.None) (map[string]bool, error) { return nil, nil })
	_ = api.Action("b/set", "Set", api.Here, func(int, context.Context, Change) ([]Failure, error) { return nil, nil })
)

func TestDocument(t *testing.T) {
	text, err := json.Marshal(Document("title", api.Routes(api.Actions), nil))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"/v1/a":{"get":`, `"/v1/b/set":{"post":{"operationId":"b_set"`, `"summary":"Set","tags":["actions"]`,
		`"Change":{"type":["object"],"properties":{"sl":{"type":["integer"],"minimum":0,"maximum":15},"subnet":{"type":["string"]}}}`,
		`"openapi_Failure":{"type":["object"],"properties":{"cause":`, `"items":{"$ref":"#/components/schemas/openapi_Failure"}`,
	} {
		if !strings.Contains(string(text), want) {
			t.Errorf("the document lacks %s: %s", want, text)
		}
	}
}

func TestTypeScript(t *testing.T) {
	const want = `export interface Routes {
  "a": [Partial<None>, Record<string, boolean>];
  "b/set": [Partial<Change>, Failure[]];
}

export type Change = {sl: number; subnet: string};
export type Failure = {cause?: string};
export type None = {};
`
	if got := TypeScript(api.Routes(api.Actions)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
