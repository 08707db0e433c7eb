// Package cluster talks to the API server: connection, discovery, batched reads and retries.
package cluster

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// DefaultConcurrency is how many objects are in flight at once.
const DefaultConcurrency = 64

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	// Concurrency bounds each fan-out of requests.
	Concurrency int

	host      string
	dialer    *dialer
	rest      *rest.RESTClient
	dynamic   *dynamic.DynamicClient
	discovery *discovery.DiscoveryClient
	reached   atomic.Bool
	// warnings may be nil.
	warnings rest.WarningHandlerWithContext
	clock    *clock
	// unreachable spares the remaining requests from finding that out again.
	unreachable atomic.Pointer[error]

	groupVersions memo[string, []Resource]
	schemas       memo[Resource, typed.ParseableType]
	replicasPaths memo[Resource, []string]
	everything    memo[struct{}, Catalog]
}

// New prepares a client. It sends nothing. Unlike the config's own wrappers, these go around the credential plugin too.
func New(config *rest.Config, wrappers ...transport.WrapperFunc) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion = nil
	// The server's priority and fairness does the throttling.
	config.QPS = -1
	var ownDialer *dialer
	if config.Dial == nil {
		ownDialer = newDialer(config)
		config.Dial = ownDialer.dial
	}
	serverClock := &clock{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return datedTransport{next, serverClock} })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("set up the connection: %w", err)
	}
	for _, wrap := range wrappers {
		httpClient = &http.Client{Transport: wrap(httpClient.Transport), Timeout: httpClient.Timeout}
	}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("set up the connection: %w", err)
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("set up the connection: %w", err)
	}
	return &Client{
		Concurrency: DefaultConcurrency,
		host:        config.Host,
		dialer:      ownDialer,
		rest:        restClient,
		dynamic:     dynamic.New(restClient),
		discovery:   discoveryClient,
		clock:       serverClock,
		warnings:    config.WarningHandlerWithContext,
	}, nil
}

// Each calls work for 0..n-1, at most Concurrency at a time, and returns when all are done.
func (c *Client) Each(n int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, max(c.Concurrency, 1)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}

// memo loads each key once, however many ask at the same time.
type memo[K comparable, V any] struct{ entries sync.Map }

func (m *memo[K, V]) get(key K, load func() (V, error)) (V, error) {
	entry, _ := m.entries.LoadOrStore(key, sync.OnceValues(load))
	return entry.(func() (V, error))()
}

func (m *memo[K, V]) forget() { m.entries.Clear() }
