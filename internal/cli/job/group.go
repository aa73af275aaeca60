package job

import (
	"bytes"
	"io"
	"sync"

	"github.com/softib/softib/internal/daemon/programs"
)

// A Group is jobs that run side by side and fail together. They get no input and no terminal.
type Group struct {
	Jobs []Job
	// Stdout and Stderr get the jobs' lines, each after its host's name.
	Stdout, Stderr io.Writer
}

// A Failure is the end of the job that failed first. Either Exit or Err is set.
type Failure struct {
	Job  *Job
	Exit programs.Exit
	Err  error
	// Others is how many jobs had not ended by then.
	Others int
}

// longestLine bounds what is held of a line. A longer one is broken.
const longestLine = 1 << 20

// A labeller writes whole lines, each after a label.
type labeller struct {
	label string
	out   io.Writer
	// mu is shared by all who write to the same files.
	mu      *sync.Mutex
	partial []byte
}

func (l *labeller) write(data []byte) {
	var lines []byte
	for piece := range bytes.Lines(data) {
		l.partial = append(l.partial, piece...)
		if text, whole := bytes.CutSuffix(l.partial, []byte("\n")); whole || len(text) >= longestLine {
			lines = append(append(append(lines, l.label...), text...), '\n')
			l.partial = l.partial[:0]
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.out.Write(lines) // the program must not block, even if no one listens
}

// flush ends a last line that has no newline.
func (l *labeller) flush() {
	if len(l.partial) > 0 {
		l.write([]byte("\n"))
	}
}
