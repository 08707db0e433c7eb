// Package proxy puts faults and distance between a client and the test cluster.
package proxy

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

// A Request is what the proxy saw of one request.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
}

func (r Request) String() string { return r.Method + " " + r.Path + "?" + r.Query.Encode() }

// UserAgent names the client.
func (r Request) UserAgent() string { return r.Header.Get("User-Agent") }

// IsWatch reports whether the request opens a watch.
func (r Request) IsWatch() bool { return r.Query.Get("watch") == "true" || r.Query.Get("watch") == "1" }

// IsDryRun reports whether the request is the dry run of a write. A DELETE says so in its body.
func (r Request) IsDryRun() bool {
	return r.Query.Has("dryRun") || r.Method == http.MethodDelete && bytes.Contains(r.Body, []byte(`"dryRun":["All"]`))
}

// IsWrite reports whether the request can change the cluster.
func (r Request) IsWrite() bool { return r.Method != http.MethodGet && !r.IsDryRun() && !r.AsksWho() }

// AsksWho reports whether the request asks for the name of its own user.
func (r Request) AsksWho() bool { return strings.HasSuffix(r.Path, "/selfsubjectreviews") }

// A Hook chooses what happens to a request. It is called for one request at a time, so it can count without a lock.
type Hook func(Request) Fault

// A Proxy is an HTTPS reverse proxy on loopback. It speaks HTTP/2, and passes on the client's own credentials.
type Proxy struct {
	// Config is the upstream's, pointed at the proxy.
	Config *rest.Config

	server    *httptest.Server
	upstream  *url.URL
	transport http.RoundTripper

	hookMu sync.Mutex
	hook   Hook

	mu       sync.Mutex
	requests []Request
}

type connKey struct{}

// Start serves until Close. With a nil hook, the proxy only records.
func Start(upstream *rest.Config, hook Hook) (*Proxy, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(upstream))
	if err != nil {
		return nil, err
	}
	p := &Proxy{Config: rest.CopyConfig(upstream), upstream: target, transport: transport, hook: hook}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0) // Broken connections are the point.
	p.server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	p.server.StartTLS()
	p.Config.Host = p.server.URL
	p.Config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return p, nil
}

// Close ends every connection, open watches included.
func (p *Proxy) Close() {
	_ = p.server.Listener.Close() // First, or a client could open a new watch for Close to wait on.
	p.server.CloseClientConnections()
	p.server.Close()
}

// Requests returns every request so far, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	fault := p.decide(Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: body})
	if fault.before != nil {
		fault.before()
	}
	if fault.query != nil {
		query := r.URL.Query()
		maps.Copy(query, fault.query)
		r.URL.RawQuery = query.Encode()
	}
	if fault.instead != nil {
		fault.instead(w, r)
		return
	}
	forward := httputil.ReverseProxy{
		Rewrite: func(out *httputil.ProxyRequest) {
			out.SetURL(p.upstream)
			out.Out.Header.Del("Accept-Encoding") // A fault must be able to read the answer.
		},
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      p.server.Config.ErrorLog,
		ModifyResponse: func(response *http.Response) error {
			if fault.after != nil {
				fault.after(response)
			}
			return nil
		},
	}
	forward.ServeHTTP(w, r)
}

func (p *Proxy) decide(r Request) Fault {
	p.mu.Lock()
	p.requests = append(p.requests, r)
	p.mu.Unlock()
	if p.hook == nil {
		return Pass()
	}
	p.hookMu.Lock()
	defer p.hookMu.Unlock()
	return p.hook(r)
}
