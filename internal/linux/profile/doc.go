// Package profile samples where the threads of another process run, for a recording.
//
// The kernel takes the samples if it lets us use perf_event_open (perf.go). Otherwise a goroutine stops
// the threads in turn, which is coarser (stops.go). Code is told apart by the file that it is in (places.go).
//
// One goroutine at a time may use a Sampler. The goroutine of stops.go shares only its list of samples, under a mutex.
//
// It may import memmap and record. All but this file is for Linux only.
package profile
