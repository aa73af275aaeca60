// Package rxe is the generic adapter as rdma-core's rxe provider sees it: the rings and
// doorbells of package uverbs for that model.
//
// The rings are in the device's memory file (arena.go), which the program maps and may damage at
// any time. So each entry is copied and then checked, and no size or index of ours is ever read
// back. A doorbell is a write to the device. It is trapped (doorbell.go), or, while short messages
// come quickly and a core is free, it lands in the file (doorbell_log.go) and is polled (polled.go).
//
// The fabric's lock guards everything, unless a comment says otherwise. The package may import
// uverbs and what that imports. All but this file is for Linux only.
package rxe
