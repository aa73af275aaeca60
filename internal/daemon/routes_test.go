package daemon

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/topology"
)

func start(t *testing.T) *Instance {
	in, err := Start(t.Context(), Options{Dir: t.TempDir(), Topology: topology.Default(), Log: slog.New(slog.DiscardHandler), Progress: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close() })
	return in
}

func TestEveryRouteHasItsService(t *testing.T) {
	in := start(t)
	for _, route := range api.Routes(api.BetweenParts) {
		if !in.API.Provides(route) {
			t.Errorf("services.go lacks the service of the route %q", route.Name)
		}
	}
}

// oddValues are JSON that a form or a script could send for any field.
var oddValues = []string{`-1`, `0`, `256`, `65536`, `1e30`, `9223372036854775807`, `0.5`, `""`, `" "`, `":"`, `"leaf1:99999999999999999999"`, `"\u0000"`, `[""]`, `[-1]`, `{"": 1}`}

// A handler that panics would leave the fabric locked, so each route must answer or refuse whatever it is sent.
func TestOddValuesGetPlainAnswers(t *testing.T) {
	goWords := regexp.MustCompile(`json:|strconv|netip|Go (struct|value)|%!|\s--[a-z]`)
	for _, route := range api.Routes(api.Actions) {
		if route.Request.Kind() != reflect.Struct || route.Request.NumField() == 0 {
			continue
		}
		t.Run(route.Name, func(t *testing.T) {
			t.Parallel()
			in := start(t)
			for _, odd := range api.Fields(route.Request) {
				for _, value := range oddValues {
					body, w := plausibleRequest(route, odd.Name, value), httptest.NewRecorder()
					in.API.HandlerOf(route).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body)))
					if w.Code != http.StatusOK && goWords.MatchString(w.Body.String()) {
						t.Errorf("%s: %s", body, w.Body)
					}
				}
			}
		})
	}
}

// plausibleRequest sets one field, and gives those that name things a value that gets the request past their checks.
func plausibleRequest(route *api.Declaration, field, value string) []byte {
	names := map[string]string{
		"at": "leaf1", "node": "leaf1", "host": "node2", "hosts": "node2", "name": "red", "from": "leaf1:1", "to": "node2",
		"action": "drop", "partition": "default", "ports": "node2", "place": "full",
	}
	request := map[string]any{}
	for _, f := range api.Fields(route.Request) {
		if name := names[f.Name]; name != "" && f.Type.Kind() == reflect.String {
			request[f.Name] = name
		} else if f.Type == reflect.TypeFor[[]string]() && name != "" {
			request[f.Name] = []string{name}
		}
	}
	request[field] = json.RawMessage(value)
	body, _ := json.Marshal(request)
	return body
}

// The console shows these errors too, and it has no flags. See api.WithCode.
func TestNoErrorOfARouteNamesAFlag(t *testing.T) {
	flag := regexp.MustCompile(`\s--[a-z]`)
	for _, dir := range []string{".", "../api", "../ops", "../lookup", "../cluster", "../storage", "../linux/isolate", "../engine/match"} {
		err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
			if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return nil
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
			if err != nil {
				return err
			}
			for _, text := range errorTexts(file) {
				if flag.MatchString(text) {
					t.Errorf("%s: %s", name, text)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// errorTexts returns the strings that a file gives to fmt.Errorf and errors.New.
func errorTexts(file *ast.File) (texts []string) {
	for n := range ast.Preorder(file) {
		call, ok := n.(*ast.CallExpr)
		if !ok || !slices.Contains([]string{"fmt.Errorf", "errors.New"}, types.ExprString(call.Fun)) {
			continue
		}
		for inner := range ast.Preorder(call) {
			if literal, ok := inner.(*ast.BasicLit); ok {
				texts = append(texts, literal.Value)
			}
		}
	}
	return texts
}
