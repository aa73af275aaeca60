package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/internal/sim"
	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/internal/slurm"
)

// runsVariable tells a task of the job array, which has the submitter's own command line,
// which runs are its share.
const runsVariable = "SOFTIB_SIM_RUNS"

type slurmFlags struct {
	wanted  bool
	dir     string
	options []string
}

func (f *slurmFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.wanted, "slurm", false, "do the runs as a Slurm job array, but for those whose results are kept")
	flags.StringVar(&f.dir, "slurm-dir", "softib-sweep", "keep the results of --slurm in `DIR`, which all nodes must see")
	flags.StringArrayVar(&f.options, "sbatch", nil, "give sbatch this `ARGUMENT`, as in --sbatch=--partition=short")
}

// simulate returns no report in a task of the array.
func (f *slurmFlags) simulate(cmd *cobra.Command, s *scenario.Scenario, o sim.Options, shown *progress) (*sim.Report, error) {
	batch, err := sim.OpenBatch(cmd.Context(), s, o, f.dir, buildVersion().Version)
	if err != nil {
		return nil, err
	}
	if share := strings.Fields(os.Getenv(runsVariable)); len(share) > 0 {
		for _, key := range batch.StillMissing(share) {
			if err := batch.Do(cmd.Context(), key); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
	if missing := batch.Missing(); len(missing) > 0 {
		if err := f.submit(cmd, batch, missing, shown); err != nil {
			return nil, err
		}
	}
	return batch.Report()
}

func (f *slurmFlags) submit(cmd *cobra.Command, batch *sim.Batch, missing []string, shown *progress) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	array := slurm.Array{
		Name: "softib-sim", Command: append([]string{self}, os.Args[1:]...), Variable: runsVariable,
		Items: missing, LogDir: f.dir, Options: f.options,
	}
	job, err := array.Submit(cmd.Context())
	if err != nil {
		return err
	}
	shown.notef("Job %s has %d of the %s.", job, len(missing), plural.Count(batch.Len(), "run"))
	err = job.Wait(cmd.Context(), func() bool {
		missing = batch.StillMissing(missing)
		shown.setf("Job %s: %d of %d runs done", job, batch.Len()-len(missing), batch.Len())
		return len(missing) == 0
	})
	if missing = batch.StillMissing(missing); err == nil && len(missing) > 0 {
		err = fmt.Errorf("job %s ended with %s missing; see %s. The same command submits only those",
			job, plural.Count(len(missing), "run"), filepath.Join(f.dir, "task-"+string(job)+"_*.log"))
	}
	return err
}
