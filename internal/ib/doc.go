// Package ib declares InfiniBand's identifiers and rates once, for all of softib: GUID, LID,
// P_Key, and the width and speed of a link. It imports nothing of softib.
package ib
