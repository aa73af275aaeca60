package mad

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestPortInfoBytesFollowTheDeclaredLayout(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for range 200 {
		var noise, got, want [portInfoSize]byte
		_, _ = random.Read(noise[:])
		var direct, declared PortInfo
		direct.decode(&noise)
		if declared.eachField(&Codec{buf: noise[:]}); direct != declared {
			t.Fatalf("% x reads as %+v, and should as %+v", noise, direct, declared)
		}
		// Values that are too wide for their fields must not spill into others.
		for _, field := range reflect.ValueOf(&direct).Elem().Fields() {
			if field.CanUint() {
				field.SetUint(random.Uint64())
			}
		}
		got, want = noise, noise
		direct.encode(&got)
		if direct.eachField(&Codec{buf: want[:], writing: true}); got != want {
			t.Fatalf("%+v is written as % x, and should be as % x", direct, got, want)
		}
	}
}
