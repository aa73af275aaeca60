// Package uverbstest lets a test stand in for libibverbs: it sends commands to an open device from
// the test's own memory. It may import uverbs and what that imports. All but this file is for Linux only.
package uverbstest
