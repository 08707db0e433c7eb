package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

const (
	// A cluster that never answered is more likely a wrong address than a passing fault.
	firstContactTimeout = 2 * time.Second
	// A credential plugin renews its token after a 401.
	unauthorizedAttempts = 3
)

// ErrNoAccess marks a cluster that was never reached, or that refuses the credentials. That is no one object's error.
var ErrNoAccess = errors.New("cannot use the cluster")

type noAccess struct{ error }

func (e noAccess) Unwrap() error      { return e.error }
func (noAccess) Is(target error) bool { return target == ErrNoAccess }

// A connection sends requests to one API server, and repeats those that fail for a passing reason.
type connection struct {
	host    string
	rest    *rest.RESTClient
	reached atomic.Bool
	// unreachable spares the remaining requests from finding that out again.
	unreachable atomic.Pointer[error]
}

func (c *connection) object(ctx context.Context, request *rest.Request) (*unstructured.Unstructured, error) {
	body, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	content, err := decodeObject(body)
	if err != nil {
		return nil, c.notJSON(err)
	}
	return &unstructured.Unstructured{Object: content}, nil
}

func (c *connection) getJSON(ctx context.Context, into any, path ...string) error {
	return c.decode(ctx, c.rest.Get().AbsPath(path...), into)
}

func (c *connection) decode(ctx context.Context, request *rest.Request, into any) error {
	body, err := c.send(ctx, request)
	if err != nil {
		return err
	}
	if err := utiljson.Unmarshal(body, into); err != nil {
		return c.notJSON(err)
	}
	return nil
}

func (c *connection) notJSON(cause error) error {
	return fmt.Errorf("the answer from %s is not Kubernetes JSON: %w", c.host, cause)
}

func (c *connection) send(ctx context.Context, request *rest.Request) (body []byte, err error) {
	request.MaxRetries(0)
	err = c.retry(ctx, func() error {
		result := request.Do(ctx)
		body, _ = result.Raw()
		return result.Error()
	})
	return body, err
}

func (c *connection) retry(ctx context.Context, request func() error) (err error) {
	if err := c.unreachable.Load(); err != nil {
		return *err
	}
	start, backoff, made, unauthorized := time.Now(), NewBackoff(), 0, 0
	for range attempts(ctx, func(int) time.Duration { return pauseAfter(err, backoff()) }) {
		made++
		err = request()
		if _, answered := Status(err); err == nil || answered {
			c.reached.Store(true)
		}
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case apierrors.IsUnauthorized(err):
			if unauthorized++; unauthorized == unauthorizedAttempts {
				return noAccess{fmt.Errorf("the cluster at %s refuses the credentials: %w", c.host, err)}
			}
		case !c.reached.Load() && (!transient(err) || time.Since(start) > firstContactTimeout):
			err = noAccess{fmt.Errorf("cannot reach the cluster at %s (check --kubeconfig and --context): %w", c.host, err)}
			c.unreachable.Store(new(err))
			return err
		case !transient(err):
			return err
		}
	}
	return fmt.Errorf("gave up at attempt %d: %w", made, err)
}

// pauseAfter prefers the server's Retry-After to the usual pause. A renewed token needs none.
func pauseAfter(err error, usual time.Duration) time.Duration {
	if apierrors.IsUnauthorized(err) {
		return 0
	}
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok && seconds > 0 {
		return time.Duration(seconds)*time.Second + rand.N(250*time.Millisecond)
	}
	return usual
}

func transient(err error) bool {
	if status, answered := Status(err); answered {
		busy := status.Code == http.StatusTooManyRequests || status.Code >= 500 && status.Code != http.StatusNotImplemented
		return busy && !IsRejection(err)
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken || utilnet.IsTimeout(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		// net/http does not export its HTTP/2 errors.
		strings.Contains(err.Error(), "stream error") || strings.Contains(err.Error(), "http2:")
}
