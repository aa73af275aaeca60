package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/console"
	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/ops"
)

func init() { registerTop(topicInspect, newConsoleCommand) }

type consoleFlags struct {
	console.Config
	listen, tokenFile string
	noOpen, openAPI   bool
}

// consoleAddress is where a console listens. URL opens its page.
type consoleAddress struct {
	URL     string `json:"url"`
	Address string `json:"address"`
	Token   string `json:"token"`
}

func newConsoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "console", Short: "See and operate the running fabric in a browser",
		Long: `Console serves a map of the running fabric, its HTTP routes and /metrics, until it is
interrupted or the fabric ends. It prints a link with the token that every request needs,
and from a terminal it opens a browser. No route starts a program or names a file.`,
		Example: "  softib console\n  softib console --listen 127.0.0.1:9315 --token-file token --read-only",
	}
	var f consoleFlags
	out, flags := newPrinter(cmd), cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:0", "listen at this `ADDRESS:PORT`; port 0 is any that is free")
	flags.StringVar(&f.tokenFile, "token-file", "", "keep the token in this `FILE`, which is made if it is missing")
	flags.StringArrayVar(&f.Hosts, "allow-host", nil, "answer to this host `NAME` too, beside localhost and addresses; may be repeated")
	flags.BoolVar(&f.ReadOnly, "read-only", false, "refuse every action")
	flags.BoolVar(&f.noOpen, "no-open", false, "do not open a browser")
	flags.BoolVar(&f.openAPI, "openapi", false, "print the OpenAPI description of the routes, and exit")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.openAPI {
			out.json = true
			return out.print(console.OpenAPI(), nil)
		}
		return f.serve(cmd, out)
	}
	return cmd
}

func (f *consoleFlags) serve(cmd *cobra.Command, out *printer) (err error) {
	if _, err := call(cmd, daemon.GetStatus, api.None{}); err != nil {
		return err
	}
	if f.Token, err = console.LoadToken(f.tokenFile); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("%w; give --listen another ADDRESS:PORT", err)
	}
	at := *listener.Addr().(*net.TCPAddr)
	if !at.IP.IsLoopback() {
		warnf(cmd, "other machines can reach the console, and its token travels in the clear; an SSH tunnel is safer")
	}
	if at.IP.IsUnspecified() {
		at.IP = net.IPv4(127, 0, 0, 1)
	}
	f.Client = control.NewClient(control.Dir())
	c := console.New(f.Config)
	defer c.Close()
	server := &http.Server{Handler: c, ReadHeaderTimeout: time.Minute}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	home := "http://" + at.String() + "/"
	address := consoleAddress{home + "#token=" + f.Token, at.String(), f.Token}
	if err := out.print(address, func(p *page) { p.linef("The console is at %s (interrupt to stop)", address.URL) }); err != nil {
		return err
	}
	if !f.noOpen && !out.json && term.IsTerminal(int(os.Stdout.Fd())) {
		openBrowser(home + "#ticket=" + c.Ticket())
	}
	return awaitFabric(cmd.Context(), f.Client, failed)
}

// awaitFabric returns when the context ends, the server fails, or the fabric is gone.
func awaitFabric(ctx context.Context, client *api.Client, failed <-chan error) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		case <-time.After(2 * time.Second):
			if _, err := ops.ListMirrors.Call(ctx, client, api.None{}); err != nil {
				return nil
			}
		}
	}
}

// openBrowser does nothing where there is no desktop: the link has been printed.
func openBrowser(url string) {
	argv := []string{"xdg-open", url}
	switch {
	case runtime.GOOS == "darwin":
		argv[0] = "open"
	case runtime.GOOS == "windows":
		argv = []string{"rundll32", "url.dll,FileProtocolHandler", url}
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "":
		return
	}
	go func() { _ = exec.Command(argv[0], argv[1:]...).Run() }()
}
