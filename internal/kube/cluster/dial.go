package cluster

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const dialTimeout = 5 * time.Second

// dialer makes a client's connections, and can make the first one ahead of its use.
type dialer struct {
	net.Dialer
	// server is the address that requests will dial. It is empty if they go through a proxy.
	server string
	early  atomic.Pointer[chan dialed]
}

type dialed struct {
	connection net.Conn
	err        error
}

func newDialer(config *rest.Config) *dialer {
	d := &dialer{Dialer: net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil || config.Proxy != nil {
		return d
	}
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: server}); err == nil && proxy == nil {
		d.server = net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), map[string]string{"http": "80", "https": "443"}[server.Scheme]))
	}
	return d
}

// DialAhead starts to connect, so that the handshake's round trip passes while the input is read. It sends no request.
func (c *Client) DialAhead() {
	if c.dialer == nil || c.dialer.server == "" {
		return
	}
	early := make(chan dialed, 1)
	c.dialer.early.Store(&early)
	go func() {
		connection, err := c.dialer.Dial("tcp", c.dialer.server)
		early <- dialed{connection, err}
	}()
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if early := d.early.Swap(nil); early != nil && address == d.server {
		select {
		case first := <-*early:
			return first.connection, first.err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return d.DialContext(ctx, network, address)
}
