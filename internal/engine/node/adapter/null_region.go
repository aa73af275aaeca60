package adapter

import (
	"math"

	"github.com/softib/softib/internal/engine/dma"
)

// NullKey is an L_Key that is valid in every protection domain of an adapter with HasNullKey.
// At any address it reads as zeros, and what is written to it is dropped. It is no R_Key.
const NullKey = 0x700

var nullEntry = keyEntry{key: NullKey, access: LocalWrite, length: math.MaxUint64, space: nullSpace{}, region: new(Region)}

type nullSpace struct{}

// Read implements dma.Space.
func (nullSpace) Read(into [][]byte, from []dma.Range) int {
	return dma.Walk(into, from, func(local []byte, _ uint64) int { clear(local); return len(local) })
}

// Write implements dma.Space.
func (nullSpace) Write(from [][]byte, into []dma.Range) int {
	return dma.Walk(from, into, func(local []byte, _ uint64) int { return len(local) })
}
