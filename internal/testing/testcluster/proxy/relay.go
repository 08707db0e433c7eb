package proxy

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// A Relay is a TCP relay on loopback that makes the server seem far away. It delays bytes and does not limit their rate.
type Relay struct {
	// Config is the upstream's, pointed at the relay.
	Config *rest.Config

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// StartRelay adds roundTrip to every exchange, the TCP handshake included, until Close.
func StartRelay(upstream *rest.Config, roundTrip time.Duration) (*Relay, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	r := &Relay{Config: rest.CopyConfig(upstream), cancel: cancel}
	r.Config.Host = target.Scheme + "://" + listener.Addr().String()
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { relay(ctx, client, target.Host, roundTrip) })
		}
	})
	return r, nil
}

// Close ends every connection.
func (r *Relay) Close() {
	r.cancel()
	r.running.Wait()
}

func relay(ctx context.Context, client net.Conn, address string, roundTrip time.Duration) {
	defer client.Close()
	time.Sleep(roundTrip)
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, cancel := context.WithCancel(ctx)
	go func() { copyLate(server, client, roundTrip/2); cancel() }()
	go func() { copyLate(client, server, roundTrip/2); cancel() }()
	<-ctx.Done()
}

// copyLate reads ahead of its writes, so that delays overlap as they do on a wire.
func copyLate(to, from net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan chunk, 1<<14)
	go func() {
		defer close(inFlight)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for c := range inFlight {
		time.Sleep(time.Until(c.due))
		if _, err := to.Write(c.data); err != nil {
			_ = from.Close() // Ends the reader, and with it this loop.
		}
	}
}
