// Package cluster talks to the API server: connection, discovery, batched reads and retries.
package cluster

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/workqueue"
)

// DefaultConcurrency is how many objects are in flight at once.
const DefaultConcurrency = 64

// Client reads and writes the objects of one cluster. It is safe for concurrent use.
type Client struct {
	*connection
	Discovery *Discovery
	// Concurrency bounds each fan-out of requests.
	Concurrency int

	dialer  *dialer
	dynamic *dynamic.DynamicClient
	clock   *clock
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
	server := &connection{host: config.Host, rest: restClient}
	return &Client{
		connection:  server,
		Discovery:   &Discovery{server: server, groups: discoveryClient, warnings: config.WarningHandlerWithContext},
		Concurrency: DefaultConcurrency,
		dialer:      ownDialer,
		dynamic:     dynamic.New(restClient),
		clock:       serverClock,
	}, nil
}

// Each calls work for 0..n-1, at most Concurrency at a time, and returns when all are done.
func (c *Client) Each(n int, work func(i int)) {
	workqueue.ParallelizeUntil(context.Background(), max(c.Concurrency, 1), n, work)
}

// Memo loads each key once, however many ask at the same time. Its zero value is ready for use.
type Memo[K comparable, V any] struct{ entries sync.Map }

// Get returns what the first load for the key has returned.
func (m *Memo[K, V]) Get(key K, load func() (V, error)) (V, error) {
	entry, _ := m.entries.LoadOrStore(key, sync.OnceValues(load))
	return entry.(func() (V, error))()
}

func (m *Memo[K, V]) forget() { m.entries.Clear() }
