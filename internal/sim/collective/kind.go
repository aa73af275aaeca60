package collective

// A Kind is a collective operation.
type Kind uint8

// The kinds. The root of those that have one is the group's first rank.
const (
	AllReduce Kind = iota
	AllGather
	ReduceScatter
	AllToAll
	Broadcast
	Reduce
	Gather
	Scatter
	Barrier
)

func (k Kind) String() string {
	return [...]string{"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast", "reduce", "gather", "scatter", "barrier"}[k]
}

// Size returns the size that nccl-tests gives an operation, from the bytes that each rank puts in.
// It is that of the larger of the input and the output.
func (k Kind) Size(input, ranks int) int {
	if k == AllGather || k == Gather {
		return input * ranks
	}
	return input
}

// BusFactor returns busbw over algbw, as nccl-tests defines them. It is the multiple of the size
// that each rank must send, so busbw can be compared with the speed of the hardware.
func (k Kind) BusFactor(ranks int) float64 {
	others := float64(ranks-1) / float64(ranks)
	switch k {
	case AllReduce, Barrier:
		return 2 * others
	case Broadcast, Reduce:
		return 1
	default:
		return others
	}
}

// An Algorithm is a way to do an all-reduce.
type Algorithm string

// The algorithms. Auto takes the one that an estimate favours, as NCCL does.
const (
	Auto Algorithm = "auto"
	Ring Algorithm = "ring"
	Tree Algorithm = "tree"
)
