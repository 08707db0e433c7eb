package cluster

import (
	"net/http"
	"sync"
	"time"
)

// Now returns the time by the API server's clock, to within a second, as its answers so far have shown it.
func (c *Client) Now() time.Time { return c.clock.now() }

// clock is the local clock, corrected by as little as makes it agree with the server's Date headers.
// Those hold whole seconds, so a local clock that is right loses none of its precision.
type clock struct {
	mu     sync.Mutex
	offset time.Duration
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.offset).Round(0)
}

// learn takes in a date that the server wrote at some moment between sent and received.
func (c *clock) learn(date, sent, received time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offset = min(max(c.offset, date.Sub(received)), date.Add(time.Second).Sub(sent))
}

// datedTransport shows every answer to a clock.
type datedTransport struct {
	http.RoundTripper
	clock *clock
}

func (t datedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.clock.learn(date, sent, time.Now())
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (t datedTransport) WrappedRoundTripper() http.RoundTripper { return t.RoundTripper }
