package scenario

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
)

// A Size is a number of bytes. As text it may have a unit: kB, MB and GB are powers of
// 1,000, while K, M, G, KiB, MiB and GiB are powers of 1,024.
type Size int64

// The binary units.
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := textfile.ParseSize(string(text))
	if err == nil {
		*s = Size(n)
	}
	return err
}

// String uses a binary unit if the size is a whole number of them.
func (s Size) String() string {
	for _, u := range []struct {
		size Size
		name string
	}{{GiB, "GiB"}, {MiB, "MiB"}, {KiB, "KiB"}} {
		if s >= u.size && s%u.size == 0 {
			return strconv.FormatInt(int64(s/u.size), 10) + u.name
		}
	}
	return strconv.FormatInt(int64(s), 10)
}

// A Pattern says who sends to whom.
type Pattern string

// The patterns.
const (
	PingPong      Pattern = "pingpong"
	Stream        Pattern = "stream"
	Permutation   Pattern = "permutation"
	Shift         Pattern = "shift"
	Uniform       Pattern = "uniform"
	Incast        Pattern = "incast"
	AllToAll      Pattern = "all-to-all"
	RingAllReduce Pattern = "ring-allreduce"
	TreeAllReduce Pattern = "tree-allreduce"
	AllReduce     Pattern = "all-reduce"
	AllGather     Pattern = "all-gather"
	ReduceScatter Pattern = "reduce-scatter"
	Broadcast     Pattern = "broadcast"
	Flows         Pattern = "flows"
	Workload      Pattern = "workload"
	Training      Pattern = "training"
)

// patterns has each pattern's default size, count and window.
var patterns = []struct {
	name          Pattern
	size          Size
	count, window int
}{
	{PingPong, 8, 100, 1}, {Stream, 64 * KiB, 1000, 64}, {Permutation, MiB, 1, 64}, {Shift, MiB, 1, 64},
	{Uniform, 64 * KiB, 100, 4}, {Incast, MiB, 1, 64}, {AllToAll, 64 * KiB, 1, 2},
	{RingAllReduce, 16 * MiB, 1, 1}, {TreeAllReduce, MiB, 1, 1},
	{AllReduce, 16 * MiB, 1, 1}, {AllGather, 16 * MiB, 1, 1}, {ReduceScatter, 16 * MiB, 1, 1}, {Broadcast, 16 * MiB, 1, 1},
	{Flows, 0, 1, 1}, {Workload, 0, 1, 1}, {Training, 0, 1, 1},
}

// UnmarshalText ignores case and hyphens, and takes "ring" and "tree" for the all-reduces.
func (p *Pattern) UnmarshalText(text []byte) error {
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	word := plain(strings.ToLower(string(text)))
	var names []string
	for _, known := range patterns {
		if name := plain(string(known.name)); word == name || word != "" && word+"allreduce" == name {
			*p = known.name
			return nil
		}
		names = append(names, string(known.name))
	}
	return fmt.Errorf("%s is not a pattern; %s", textfile.Quote(string(text)), yamlfile.Suggest(string(text), names))
}

// A Transport is the service that carries messages.
type Transport string

// The transports. Datagrams are not sent again if lost.
const (
	RC Transport = "rc"
	UD Transport = "ud"
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Transport) UnmarshalText(text []byte) error {
	if *t = Transport(strings.ToLower(string(text))); *t != RC && *t != UD {
		return fmt.Errorf("%s is not a transport: want rc or ud", textfile.Quote(string(text)))
	}
	return nil
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes":
		return true, nil
	case "off", "false", "no":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither on nor off", textfile.Quote(text))
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		return 0, fmt.Errorf("%s is not a time: want a number with a unit, such as 250ns, 1.5us or 10ms", textfile.Quote(text))
	}
	return d, nil
}
