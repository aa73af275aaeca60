package host

// Hidden holds the inside of a public type, such as verbs.QP. The public type embeds it under
// an unexported name. That adds nothing to what its users see, and lets softib's own packages
// reach the inside with types that the compiler checks.
type Hidden[T any] struct{ inside *T }

// Hide returns the Hidden for a public type to embed.
func Hide[T any](inside *T) Hidden[T] { return Hidden[T]{inside} }

func (h Hidden[T]) reveal() *T { return h.inside } //nolint:unused // Inside calls it, through an interface

// Inside returns the inside of a public value. It needs no lock.
//
//	*verbs.Device   Attachment
//	*verbs.CQ       CQ
//	*verbs.QP       QP
//	*cm.Request     Peer
//	*sdp.Conn       Stream
func Inside[T any](public interface{ reveal() *T }) *T { return public.reveal() }
