package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/control"
)

// call sends one request to the fabric that SOFTIB_DIR selects.
func call[Req, Resp any](cmd *cobra.Command, route api.Route[Req, Resp], req Req) (Resp, error) {
	return route.Call(cmd.Context(), control.NewClient(control.Dir()), req)
}

func noRequest([]string) (api.None, error) { return api.None{}, nil }

// callAndSettle sends the request that some arguments stand for, and shows that it waits for the subnet manager.
func callAndSettle[Req, Resp any](cmd *cobra.Command, route api.Route[Req, Resp], request func([]string) (Req, error), args []string) (resp Resp, _ error) {
	req, err := request(args)
	if err != nil {
		return resp, err
	}
	defer startProgress(cmd, "Waiting for the subnet manager").stop()
	return call(cmd, route, req)
}

// settledCommand makes cmd send one request, wait for the subnet manager, and show the answer.
func settledCommand[Req, Resp any](cmd *cobra.Command, route api.Route[Req, Resp], request func([]string) (Req, error), show func(*page, Resp)) *cobra.Command {
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		resp, err := callAndSettle(cmd, route, request, args)
		if err != nil {
			return err
		}
		return out.print(resp, func(p *page) { show(p, resp) })
	}
	return cmd
}

// newListing returns a command that prints what a view answers.
func newListing[T any](route api.Route[api.None, T], use, short string, text func(*page, T)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := call(cmd, route, api.None{})
		if err != nil {
			return err
		}
		return out.print(result, func(p *page) { text(p, result) })
	}
	return cmd
}
