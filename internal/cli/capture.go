package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/capture"
	"github.com/softib/softib/internal/daemon/captures"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/internal/savefile"
)

func init() { registerTop(topicInspect, newCaptureCommand) }

const filterHelp = `A filter is conditions that must all hold, such as "op=write/read,to=node3,sl!=0". The keys are
from, to, slid, dlid, sl, vl, qp, psn, pkey, op and transport; and for MADs, class, method and attr.`

type captureFlags struct {
	captures.Request
	path   string
	format capture.Format
	count  int
}

type captureResult struct {
	File    string `json:"file"`
	Packets int    `json:"packets"`
	// Lost counts packets that passed faster than they could be written.
	Lost int `json:"lost"`
}

func newCaptureCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capture --at NODE[:PORT] -w FILE",
		Short: "Record the packets at a port, for Wireshark",
		Long: `Capture records the packets that pass ports in both directions, whole and with their
CRCs, until it is interrupted.

` + portHelp + "\n\n" + filterHelp,
		Example: `  softib capture --at node1 -w node1.pcapng
  softib capture --at leaf1:3 --filter op=nak -c 10 -w - | tshark -r -`,
	}
	f := captureFlags{Request: captures.Request{ShowKeys: true}}
	out, flags := newPrinter(cmd), cmd.Flags()
	flags.StringArrayVar(&f.At, "at", nil, "record at this `NODE[:PORT]`; may be repeated")
	flags.StringVarP(&f.path, "write", "w", "", "write to this `FILE`, or to standard output if it is -")
	addChoice(cmd, &f.format, "format", "the file's `FORMAT`: %s (default: pcap if its name ends so)", capture.Pcapng, capture.Pcap)
	flags.StringVar(&f.Filter, "filter", "", "record only the packets that this `FILTER` chooses")
	flags.IntVarP(&f.count, "count", "c", 0, "stop after `N` packets")
	flags.IntVarP(&f.SnapLen, "snaplen", "s", 0, "keep only the first `N` bytes of each packet")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !flags.Changed("format") {
			f.format = formatByName(f.path)
		}
		result, err := f.record(cmd)
		if err != nil {
			return err
		}
		if result.Lost > 0 {
			warnf(cmd, "%s passed too fast to be recorded; use --snaplen or --filter", plural.Count(result.Lost, "packet"))
		}
		if f.path == "-" {
			cmd.SetOut(cmd.ErrOrStderr())
		}
		return out.print(result, func(p *page) { p.linef("Captured %s.", plural.Count(result.Packets, "packet")) })
	}
	return cmd
}

func formatByName(path string) capture.Format {
	if strings.HasSuffix(strings.ToLower(path), ".pcap") {
		return capture.Pcap
	}
	return capture.Pcapng
}

// record opens the file only once the capture has started, so that a mistake in the command leaves an old file alone.
func (f *captureFlags) record(cmd *cobra.Command) (result captureResult, err error) {
	packets, stream, err := captures.Start(cmd.Context(), control.NewClient(control.Dir()), f.Request)
	if err != nil {
		return result, err
	}
	defer stream.Close()
	target := cmd.OutOrStdout()
	if f.path != "-" {
		file, openErr := savefile.Create(f.path, savefile.Private) // packets hold keys
		if openErr != nil {
			return result, openErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		target = file
	}
	w, err := capture.NewWriter(target, f.format, packets.Ports)
	if err != nil {
		return result, err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Capturing at %s; interrupt to stop.\n", safe(strings.Join(f.At, ", ")))
	shown := startProgress(cmd, "0 packets")
	defer shown.stop()

	result.File = f.path
	result.Packets, err = copyPackets(w, packets, f.count, shown)
	result.Lost = packets.Lost
	if errors.Is(err, capture.ErrCutShort) {
		shown.stop()
		warnf(cmd, "the fabric went down")
		err = nil
	}
	return result, errors.Join(err, w.Flush())
}

// copyPackets keeps the file whole whenever no packet is waiting, so it can be read as it grows.
func copyPackets(w *capture.Writer, packets *capture.Reader, limit int, shown *progress) (n int, err error) {
	const showEvery = 4096
	for ; limit == 0 || n < limit; n++ {
		if packets.Idle() || n%showEvery == 0 {
			shown.setf("%s", plural.Count(n, "packet"))
			if err := w.Flush(); err != nil {
				return n, err
			}
		}
		p, err := packets.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return n, err
		}
		if err := w.Write(p); err != nil {
			return n, err
		}
	}
	return n, nil
}
