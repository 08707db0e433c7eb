package main

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A terminal lets the credential plugins of several contexts run one at a time, so that their prompts do not mix.
//
// client-go runs a plugin inside its transport: before a request when it has no valid credential, and after a 401.
// So a request holds the terminal while it is inside that transport, except for as long as it is on the wire.
type terminal chan struct{}

func newTerminal() terminal { return make(terminal, 1) }

// mayPrompt reports whether a configuration has a credential plugin that does not rule prompts out.
func mayPrompt(config *rest.Config) bool {
	return config.ExecProvider != nil && config.ExecProvider.InteractiveMode != clientcmdapi.NeverExecInteractiveMode
}

// A turn is one request's claim on the terminal. Only that request's goroutine uses it.
type turn struct {
	terminal terminal
	held     bool
}

type turnKey struct{}

func (t *turn) take(ctx context.Context) error {
	select {
	case t.terminal <- struct{}{}:
		t.held = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *turn) release() {
	if t.held {
		t.held = false
		<-t.terminal
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// aroundPlugin wraps the whole transport.
func (t terminal) aroundPlugin(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		own := &turn{terminal: t}
		if err := own.take(request.Context()); err != nil {
			return nil, err
		}
		defer own.release()
		return next.RoundTrip(request.WithContext(context.WithValue(request.Context(), turnKey{}, own)))
	})
}

// aroundWire wraps the part of the transport that lies beneath the plugin.
func aroundWire(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		own := request.Context().Value(turnKey{}).(*turn)
		own.release()
		response, err := next.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			return response, err
		}
		if err := own.take(request.Context()); err != nil {
			response.Body.Close()
			return nil, err
		}
		return response, nil
	})
}
