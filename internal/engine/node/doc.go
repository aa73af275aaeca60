// Package node holds what switches, routers and adapters have in common: their
// identity, their ports' addresses and tables, and the way in and out for MADs.
//
// It is part of the engine: every call is made, and every callback runs, with the
// fabric locked. It imports link, what link imports, and wire/mad.
package node
