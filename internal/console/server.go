package console

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"sync"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/api/openapi"
	_ "github.com/softib/softib/internal/daemon" // declares the fabric's routes
	"github.com/softib/softib/internal/daemon/monitoring"
)

//go:embed web/*.html web/*.css web/*.svg web/*.js
var web embed.FS

const maxRequest = 1 << 20

// Config describes a console.
type Config struct {
	Client *api.Client
	Token  string
	// Hosts are the names that it answers to, beside localhost and addresses.
	Hosts    []string
	ReadOnly bool
}

// A Console is an http.Handler.
type Console struct {
	Config
	mux *http.ServeMux
	// own answers the routes that this package declares. The rest go to the fabric.
	own      api.Server
	tickets  sync.Map
	captures recordings
	script   scriptRunner
}

// A Session tells the page its token, in exchange for a ticket, and what it may do.
type Session struct {
	Token    string `json:"token"`
	ReadOnly bool   `json:"read_only"`
}

var _ = api.View("session", "Say whether the console is read-only", api.Here, func(c *Console, _ context.Context, _ api.None) (Session, error) {
	return Session{c.Token, c.ReadOnly}, nil
})

// OpenAPI returns the description of the console's routes, which follows from their declarations.
func OpenAPI() any {
	return openapi.Document("softib console", api.Routes(api.Actions), map[string]*api.Declaration{"/metrics": monitoring.Metrics.Declaration})
}

// New returns a console, which the caller closes.
func New(config Config) *Console {
	c := &Console{Config: config, mux: http.NewServeMux()}
	c.own.Provide(c)
	for _, route := range api.Routes(api.Actions) {
		for _, pattern := range route.Patterns() {
			c.mux.Handle(pattern, c.withToken(func(w http.ResponseWriter, r *http.Request) { c.serveRoute(route, w, r) }))
		}
	}
	c.mux.Handle("GET /metrics", c.withToken(c.serveMetrics))
	c.mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) { api.WriteJSON(w, http.StatusOK, OpenAPI()) })
	files, _ := fs.Sub(web, "web") // the name is valid
	c.mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "index.html") })
	c.mux.HandleFunc("GET /{file}", func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) == ".js" {
			// The system's table may say otherwise, and a module with another type is refused.
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		}
		http.ServeFileFS(w, r, files, r.PathValue("file"))
	})
	return c
}

// Close ends the console's captures and its script.
func (c *Console) Close() {
	c.captures.stopAll()
	c.script.stop()
}

func (c *Console) serveRoute(route *api.Declaration, w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
	if c.ReadOnly && route.Reach != api.Views {
		refuse(w, http.StatusForbidden, "this console is read-only")
	} else if c.own.Provides(route) {
		c.own.HandlerOf(route).ServeHTTP(w, r)
	} else if err := c.Client.Relay(route, w, r); err != nil {
		api.Refuse(w, http.StatusBadRequest, err)
	}
}

func (c *Console) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if err := c.Client.Relay(monitoring.Metrics.Declaration, w, r); err != nil {
		api.Refuse(w, http.StatusServiceUnavailable, err)
	}
}

func refuse(w http.ResponseWriter, status int, why string) { api.Refuse(w, status, errors.New(why)) }
