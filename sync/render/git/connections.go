package git

import (
	"context"
	"net"
	"sync"
)

// connections dials for one session, and closes what it dialled when the session's context ends. That interrupts
// handshakes and reads, which take no context themselves.
type connections struct {
	ctx  context.Context
	mu   sync.Mutex
	open sync.WaitGroup
}

func (c *connections) dial(hostPort string) (net.Conn, error) {
	if err := c.begin(); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(c.ctx, "tcp", hostPort)
	if err != nil {
		c.open.Done()
		return nil, err
	}
	context.AfterFunc(c.ctx, func() {
		defer c.open.Done()
		_ = conn.Close()
	})
	return conn, nil
}

// begin counts a new connection. It fails once the context has ended, as wait may then be running.
func (c *connections) begin() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ctx.Err(); err != nil {
		return err
	}
	c.open.Add(1)
	return nil
}

// wait returns when all connections are closed. The context must have ended.
func (c *connections) wait() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open.Wait()
}
