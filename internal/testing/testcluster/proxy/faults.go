package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Fault is what the proxy does to one request.
type Fault struct {
	before  func()
	query   url.Values           // takes the place of the request's parameters of the same names
	instead http.HandlerFunc     // answers in the server's place
	after   func(*http.Response) // runs when the server has answered, before the client hears of it
}

// Pass forwards the request untouched.
func Pass() Fault { return Fault{} }

// Once applies a fault to the first request that matches.
func Once(matches func(Request) bool, fault Fault) Hook {
	done := false
	return func(r Request) Fault {
		if done || !matches(r) {
			return Pass()
		}
		done = true
		return fault
	}
}

// Status answers with a Status of that HTTP code, and forwards nothing. A 429 carries Retry-After: 1.
func Status(code int) Fault {
	retryAfter := 0
	if code == http.StatusTooManyRequests {
		retryAfter = 1
	}
	status := typed(apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "injected fault", retryAfter, false))
	return Fault{instead: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if retryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(retryAfter))
		}
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status) // Only a client that left makes this fail.
	}}
}

func typed(err *apierrors.StatusError) metav1.Status {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}

// Reset breaks the connection, with every request on it, and forwards nothing.
func Reset() Fault {
	return Fault{instead: func(_ http.ResponseWriter, r *http.Request) { reset(r.Context()) }}
}

// ResetAfter lets the request take effect, and breaks the connection before the answer.
func ResetAfter() Fault {
	return Fault{after: func(response *http.Response) { reset(response.Request.Context()) }}
}

func reset(ctx context.Context) {
	conn := ctx.Value(connKey{}).(*tls.Conn).NetConn().(*net.TCPConn)
	_ = conn.SetLinger(0) // Another fault may have closed it already.
	_ = conn.Close()
}

// WithQuery forwards the request with another value for one parameter, such as a smaller limit.
func WithQuery(name, value string) Fault { return Fault{query: url.Values{name: {value}}} }

// Before calls do, then forwards the request.
func Before(do func()) Fault { return Fault{before: do} }

// After lets the request take effect, and calls do before the client hears the answer.
func After(do func()) Fault {
	return Fault{after: func(*http.Response) { do() }}
}

// ExpireWatch passes a JSON watch's events until when is closed, then ends it with a 410 ERROR event.
// A nil channel means at once.
func ExpireWatch(when <-chan struct{}) Fault {
	return cutWatch(when, func(_ context.Context, w io.Writer) error {
		return json.NewEncoder(w).Encode(struct {
			Type   string        `json:"type"`
			Object metav1.Status `json:"object"`
		}{"ERROR", typed(apierrors.NewResourceExpired("too old resource version"))})
	})
}

// SilenceWatch passes a JSON watch's events until when is closed, then holds it open and sends nothing more.
// The connection still answers pings. A nil channel means at once.
func SilenceWatch(when <-chan struct{}) Fault {
	return cutWatch(when, func(ctx context.Context, _ io.Writer) error {
		<-ctx.Done()
		return ctx.Err()
	})
}

func cutWatch(when <-chan struct{}, end func(context.Context, io.Writer) error) Fault {
	return Fault{after: func(response *http.Response) {
		if response.StatusCode != http.StatusOK {
			return
		}
		ctx, upstream := response.Request.Context(), response.Body
		reader, writer := io.Pipe()
		response.Body = reader
		go func() {
			var err error
			if when == nil || copyEvents(ctx, writer, upstream, when) {
				err = end(ctx, writer)
			}
			_ = upstream.Close()
			writer.CloseWithError(err)
		}()
	}}
}

// copyEvents copies whole events, one a line, and reports whether it was stop that ended it.
func copyEvents(ctx context.Context, to io.Writer, from io.ReadCloser, stop <-chan struct{}) bool {
	go func() {
		select {
		case <-stop:
			_ = from.Close() // Wakes the read below.
		case <-ctx.Done():
		}
	}()
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadBytes('\n')
		select {
		case <-stop:
			return true
		default:
		}
		if err != nil {
			return false
		}
		if _, err := to.Write(line); err != nil {
			return false
		}
	}
}
