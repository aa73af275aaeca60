package ib

import (
	"fmt"
	"strconv"
	"strings"
)

// A Width is the number of physical lanes in a link: 1, 2, 4, 8 or 12.
type Width uint8

// A Speed is the signalling generation of one physical lane. A later one is greater.
type Speed uint8

// The speeds, slowest first.
const (
	SDR Speed = iota + 1
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

// speeds gives each lane's data rate after line coding, in Gb/s.
var speeds = [...]struct {
	name string
	data float64
}{
	SDR:   {"SDR", 2},
	DDR:   {"DDR", 4},
	QDR:   {"QDR", 8},
	FDR10: {"FDR10", 10},
	FDR:   {"FDR", 14.0625 * 64 / 66},
	EDR:   {"EDR", 25},
	HDR:   {"HDR", 50},
	NDR:   {"NDR", 100},
	XDR:   {"XDR", 200},
}

// String returns the speed's usual abbreviation.
func (s Speed) String() string {
	if s < SDR || s > XDR {
		return fmt.Sprintf("Speed(%d)", uint8(s))
	}
	return speeds[s].name
}

// A Rate is the width and speed of a link.
type Rate struct {
	Width Width
	Speed Speed
}

// String returns the rate as ibnetdiscover prints it, such as "4xQDR".
func (r Rate) String() string { return fmt.Sprintf("%dx%s", r.Width, r.Speed) }

// Gbps returns the data rate in one direction, after line coding.
func (r Rate) Gbps() float64 {
	if r.Speed > XDR {
		return 0
	}
	return float64(r.Width) * speeds[r.Speed].data
}

// Valid reports whether the architecture has this width and speed.
func (r Rate) Valid() bool { return r.Width.valid() && r.Speed >= SDR && r.Speed <= XDR }

func (w Width) valid() bool { return w == 1 || w == 2 || w == 4 || w == 8 || w == 12 }

// UsualWidth is the width meant when only a speed is named.
const UsualWidth Width = 4

// ParseRate reads a rate such as "4xQDR" or "12x SDR". A speed alone means 4x.
func ParseRate(s string) (Rate, error) {
	r := Rate{Width: UsualWidth}
	speed := strings.ToUpper(strings.TrimSpace(s))
	if digits, rest, ok := strings.Cut(speed, "X"); ok && digits != "" {
		w, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 8)
		if err != nil {
			w = 0
		}
		r.Width, speed = Width(w), strings.TrimSpace(rest)
	}
	r.Speed = speedNamed(speed)
	if !r.Valid() {
		return Rate{}, fmt.Errorf("%q is not a rate: want a width (1x, 2x, 4x, 8x, 12x) and a speed "+
			"(SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR), such as 4xQDR", s)
	}
	return r, nil
}

// speedNamed returns the speed with an upper-case abbreviation, or 0.
func speedNamed(name string) Speed {
	for s := SDR; s <= XDR; s++ {
		if speeds[s].name == name {
			return s
		}
	}
	return 0
}

// MarshalText implements [encoding.TextMarshaler].
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Rate) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRate(string(text))
	return err
}
