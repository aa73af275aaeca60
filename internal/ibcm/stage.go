package ibcm

// AwaitsReply reports whether our request has had no answer yet.
func (c *Conn) AwaitsReply() bool { return c.state == reqSent || c.state == sidrSent }

// AwaitsAccept reports whether the peer's request has had no answer from us yet.
func (c *Conn) AwaitsAccept() bool { return c.state == reqReceived || c.state == sidrReceived }

// IsOver reports whether the connection can cause no more events.
func (c *Conn) IsOver() bool { return c.state == idle }
