package cli

import (
	"context"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/parts"
	"github.com/softib/softib/internal/slurm"
)

// firstPartPort is where part 1 listens by default. Each next part takes the next port.
const firstPartPort = 17401

// partFlags say which part of a fabric this process is.
type partFlags struct {
	part, listen, secretFile string
	peers                    []string
}

func (f *partFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.part, "part", "", "run only part `I/N` of the fabric (default: under srun, one part for each task; else all)")
	flags.StringSliceVar(&f.peers, "peers", nil, "the `HOST[:PORT]` of every part, in order (default: all on this machine)")
	flags.StringVar(&f.listen, "listen", "", "listen for other parts at `HOST:PORT` (default: this part's entry in --peers)")
	flags.StringVar(&f.secretFile, "secret-file", "", "the `FILE` with the parts' shared secret (default: one made in your configuration folder)")
}

// options returns nil for a fabric that is not in parts.
func (f *partFlags) options(ctx context.Context) (o *peers.Options, err error) {
	switch {
	case f.part != "":
		o, err = f.given()
	case f.peers != nil:
		return nil, usagef("--peers needs --part")
	default:
		o, err = slurmPart(ctx)
	}
	if err == nil && o == nil && f.listen+f.secretFile != "" && os.Getenv("SLURM_JOB_ID") == "" {
		return nil, usagef("--listen and --secret-file are for a fabric in parts, and need --part")
	}
	if err != nil || o == nil || len(o.Peers) == 1 {
		return nil, err
	}
	if o.Listen = f.listen; o.Listen == "" {
		o.Listen = parts.ListenAddress(ctx, o.Peers, o.Part)
	}
	o.Secret, err = parts.ReadSecret(f.secretFile)
	return o, err
}

func (f *partFlags) given() (*peers.Options, error) {
	first, second, _ := strings.Cut(f.part, "/")
	part, _ := strconv.Atoi(first)
	total, _ := strconv.Atoi(second)
	if part < 1 || part > total || total > parts.MaxParts {
		return nil, usagef("%q is not a part: want I/N, such as 2/3, with I from 1 to N and N at most %d", f.part, parts.MaxParts)
	}
	addresses := slices.Clone(f.peers)
	if addresses == nil {
		addresses = slices.Repeat([]string{"127.0.0.1"}, total)
	}
	if len(addresses) != total {
		return nil, usagef("--peers has %d entries, and needs one for each of the %d parts", len(addresses), total)
	}
	for i, peer := range addresses {
		if _, _, err := net.SplitHostPort(peer); err != nil {
			addresses[i] = net.JoinHostPort(strings.Trim(peer, "[]"), strconv.Itoa(firstPartPort+i))
		}
		if host, _, _ := net.SplitHostPort(addresses[i]); host == "" || slices.Contains(addresses[:i], addresses[i]) {
			return nil, usagef("entry %d of --peers, %q, is empty or repeats another", i+1, peer)
		}
	}
	return &peers.Options{Part: part - 1, Peers: addresses}, nil
}

func slurmPart(ctx context.Context) (*peers.Options, error) {
	step, err := slurm.CurrentStep(ctx, os.Getenv)
	if step == nil {
		return nil, err
	}
	slurm.Conceal()
	return &peers.Options{Part: step.Task, Peers: step.Addresses, Job: step.Name}, nil
}
