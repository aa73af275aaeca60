package programs

import "syscall"

// A Request describes a program to start on a host. Its strings may hold any bytes.
type Request struct {
	// Host is a host's name. If it is empty, the first host is meant.
	Host string      `json:"host"`
	Args []RawString `json:"args"`
	Env  []RawString `json:"env"`
	Dir  RawString   `json:"dir"`
	// Terminal makes standard input, a pseudo-terminal, the program's controlling terminal.
	Terminal bool `json:"terminal"`
	Umask    int  `json:"umask"`
	// Attributes is nil to keep those of the fabric's process.
	Attributes *Attributes `json:"attributes,omitempty"`
	// Extra lists the client's descriptors that the program gets too, at the same numbers.
	// A program in another part does not get them.
	Extra []int `json:"extra,omitempty"`
}

// FirstDeviceDescriptor is where a host's devices begin. They belong to that host, so Extra stays below.
const FirstDeviceDescriptor = 864

// Attributes are what a process inherits from its parent, beside its files and environment.
type Attributes struct {
	// Limits is indexed by resource.
	Limits []Limit `json:"limits"`
	Nice   int     `json:"nice"`
	// CPUs is the affinity. It does not apply in another part, which may be on another machine.
	CPUs []int `json:"cpus"`
}

// A Limit is a resource limit.
type Limit struct {
	Soft uint64 `json:"soft"`
	Hard uint64 `json:"hard"`
}

// A RawString crosses JSON unchanged, even if it is not UTF-8.
type RawString []byte

// RawStrings converts each of texts.
func RawStrings(texts []string) []RawString {
	raw := make([]RawString, len(texts))
	for i, text := range texts {
		raw[i] = RawString(text)
	}
	return raw
}

// An Exit says how a program ended: by Signal if that is not 0, and otherwise with Status.
type Exit struct {
	Status int            `json:"status"`
	Signal syscall.Signal `json:"signal"`
}

// The statuses that a shell gives to a program that it cannot start.
const (
	statusCannotRun = 126
	statusNotFound  = 127
)

// A StartError says that the fabric was willing, but the program could not be started.
type StartError struct {
	Message string `json:"message"`
	// Status is what a shell would exit with.
	Status int `json:"status"`
}

func (e *StartError) Error() string { return e.Message }
