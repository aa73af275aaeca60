// Package collective turns a collective operation into messages, in the way that NCCL does.
//
// A rank is a GPU. The GPUs of one host are joined by NVLink, which is modelled here, and hosts
// by a [Network], which the simulator provides. A group has one channel for each adapter that its
// hosts can use. Each channel carries an equal part of the data, and stays on one rail.
//
// Of softib, it imports only the clock.
package collective
