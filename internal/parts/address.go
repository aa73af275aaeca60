package parts

import (
	"context"
	"net"
	"slices"
)

// ListenAddress returns where a part listens by default. That is its own entry among the peers,
// unless the entry is a loopback address and some peer's is not. Debian gives a machine's own name
// a loopback address, which the other machines could not reach, so the part then listens on all addresses.
func ListenAddress(ctx context.Context, peers []string, part int) string {
	isLoopback := func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		return err != nil || found[0].IsLoopback()
	}
	own := peers[part]
	if !isLoopback(own) || !slices.ContainsFunc(peers, func(peer string) bool { return !isLoopback(peer) }) {
		return own
	}
	_, port, _ := net.SplitHostPort(own)
	return ":" + port
}
