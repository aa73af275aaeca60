// Package uverbs is the character device /dev/infiniband/uverbsN: it turns the commands of
// libibverbs into calls on an adapter. Commands arrive by ioctl, and are the same for every model.
//
// Work requests and completions pass through rings in the program's memory, and those differ
// between models. A Provider brings them: rxe for the generic adapter, and mlx5 for a ConnectX.
// Both are packages below this folder.
//
// A command runs on a thread of the supervisor, with the fabric's lock, which guards a Context
// and all that it holds. The package may import the supervisor, abi, the fabric and what lies below it.
package uverbs
