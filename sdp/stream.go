package sdp

import "github.com/softib/softib/internal/host"

// A stream is a Conn as a host.Stream.
type stream Conn

type hiddenStream = host.Hidden[host.Stream]

func (s *stream) Shortcut(take func([]byte) int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.in.take = take
}

func (s *stream) TryWrite(b []byte) bool {
	c := (*Conn)(s)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil || c.out.shut || len(c.out.queue) > 0 || len(b) > c.peer.bufferSize-maxHeader || !c.canSend(dataCredits) {
		return false
	}
	t := c.queueWrite(b, false)
	if !t.finished {
		c.sendData(message{mid: midData})
	}
	_, err := c.run(t)
	return err == nil
}

func (s *stream) ReadMarked(p []byte) (int, bool, error) {
	c := (*Conn)(s)
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.queueRead(p, false)
	n, err := c.run(t)
	return n, t.urgent, err
}

func (s *stream) WriteUrgent(b byte) error {
	c := (*Conn)(s)
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.queueWrite([]byte{b}, false)
	t.urgent, t.copied = true, true
	_, err := c.run(t)
	return err
}
