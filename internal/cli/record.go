package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/record"
	"github.com/softib/softib/internal/savefile"
	"github.com/softib/softib/internal/sim/workload"
)

func (f *fabricFlags) addRecordFlag(cmd *cobra.Command) {
	cmd.Flags().Func("record", `write the programs' messages and compute to `+"`FILE`"+`, as a workload for "softib sim"; a name that ends in .gz is compressed`, func(path string) error {
		if f.record = path; path == "" {
			return errors.New("want the name of a file")
		}
		return nil
	})
}

// checkRecording finds out before the run whether its recording could be saved.
func (f *fabricFlags) checkRecording(opts *daemon.Options) error {
	switch info, err := os.Stat(f.record); {
	case f.record == "":
		return nil
	case opts.Parts != nil:
		return usagef("--record needs the whole fabric in one process, so it cannot go with parts")
	case err != nil:
	case info.IsDir():
		return usagef("%s is a folder: give --record the name of a file", f.record)
	case !info.Mode().IsRegular():
		return nil
	case info.Size() > 0 && !isRecording(f.record):
		return usagef("%s exists and is not a recording, so --record will not replace it: remove it, or give another name", f.record)
	}
	trial := errors.New("this is only a trial")
	if err := savefile.Stream(f.record, savefile.Public, func(io.Writer) error { return trial }); !errors.Is(err, trial) {
		return err
	}
	return nil
}

func isRecording(path string) (is bool) {
	_ = workload.ReadFile(path, func(in *bufio.Reader) error { // what cannot be read is not known to be one
		start, _ := in.Peek(len(record.VersionLine))
		is = string(start) == record.VersionLine
		return nil
	})
	return is
}

// recording calls use, and records what the programs do meanwhile if --record asks for that.
func (f *fabricFlags) recording(cmd *cobra.Command, in *daemon.Instance, use func(*daemon.Instance) error) error {
	if f.record == "" {
		return use(in)
	}
	in.Recorder = record.Start(in.Fabric)
	defer in.Recorder.Close()
	runErr := use(in)
	in.Recorder.Stop()
	err := saveRecording(cmd, in.Recorder, f.record, runErr != nil)
	if runErr == nil {
		return err
	}
	if err != nil {
		warnf(cmd, "%v", err)
	}
	return runErr
}

// saveRecording does not let a partial recording replace an earlier one.
func saveRecording(cmd *cobra.Command, r *record.Recorder, path string, partial bool) error {
	summary, err := r.Summary()
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	compress := strings.HasSuffix(path, ".gz")
	if info, err := os.Stat(path); partial && err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		path += ".partial"
	}
	shown := startProgress(cmd, "Writing the recording")
	err = savefile.Stream(path, savefile.Public, func(w io.Writer) error { return r.Write(w, partial, compress) })
	if shown.stop(); err != nil {
		return err
	}
	for _, warning := range summary.Warnings {
		warnf(cmd, "%s", warning)
	}
	if partial {
		warnf(cmd, "the program failed or was interrupted, so %s has only what it had done by then", path)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "softib: recorded %s (messages: %d, ranks: %d)\n", path, summary.Messages, summary.Ranks)
	return nil
}
