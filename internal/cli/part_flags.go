package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/textfile"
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
		o.Listen = listenAddress(ctx, o)
	}
	o.Secret, err = readSecret(f.secretFile)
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

// listenAddress is the part's own entry, unless that would hide it from parts on other
// machines: Debian gives a machine's own name a loopback address.
func listenAddress(ctx context.Context, o *peers.Options) string {
	isLoopback := func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		return err != nil || found[0].IsLoopback()
	}
	own := o.Peers[o.Part]
	if !isLoopback(own) || !slices.ContainsFunc(o.Peers, func(peer string) bool { return !isLoopback(peer) }) {
		return own
	}
	_, port, _ := net.SplitHostPort(own)
	return ":" + port
}

func readSecret(path string) ([]byte, error) {
	if path == "" {
		config, err := os.UserConfigDir()
		if err == nil {
			path = filepath.Join(config, "softib", "secret")
			err = makeSecret(path)
		}
		if err != nil {
			return nil, fmt.Errorf("making the parts' secret: %w; give one with --secret-file", err)
		}
	}
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	secret := bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(secret) < parts.MinSecret {
		return nil, fmt.Errorf("%s: the secret has %d bytes, and needs at least %d; \"head -c 24 /dev/urandom | base64\" makes one", path, len(secret), parts.MinSecret)
	}
	return secret, nil
}

// makeSecret makes the file unless it exists. Of parts that race to, all read the same.
func makeSecret(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
