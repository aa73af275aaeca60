// Package training generates the workload of one step of training a transformer, from the size of the
// model and how it is split. It follows Megatron-LM's order of ranks and its pipeline schedule.
//
// Of softib, it imports workload, collective and textfile.
package training
