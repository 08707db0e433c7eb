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
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 2 * time.Second
	// A cluster that never answered is more likely a wrong address than a passing fault.
	firstContactPatience = 2 * time.Second
	briefPatience        = 3 * time.Second
	// A credential plugin renews its token after a 401.
	unauthorizedAttempts = 3
)

// ErrNoAccess marks a cluster that was never reached, or that refuses the credentials. That is no one object's error.
var ErrNoAccess = errors.New("cannot use the cluster")

type noAccess struct{ error }

func (e noAccess) Unwrap() error      { return e.error }
func (noAccess) Is(target error) bool { return target == ErrNoAccess }

type retryDeadlineKey struct{}

// RetryUntil stops retries at the deadline, without cutting short a request that is under way.
func RetryUntil(ctx context.Context, deadline time.Time) context.Context {
	return context.WithValue(ctx, retryDeadlineKey{}, deadline)
}

// RetryBriefly is for requests whose failure costs only detail.
func RetryBriefly(ctx context.Context) context.Context {
	return RetryUntil(ctx, time.Now().Add(briefPatience))
}

// Backoff sleeps before retry number attempt (from 0). It reports false when there is no time left for one.
func Backoff(ctx context.Context, attempt int) bool {
	limit := min(firstBackoff<<min(attempt, 10), maxBackoff)
	return Pause(ctx, limit/2+rand.N(limit/2))
}

// Pause sleeps. It reports false when ctx ends, or its time for retries does, first.
func Pause(ctx context.Context, delay time.Duration) bool {
	inTime := true
	if deadline, ok := ctx.Value(retryDeadlineKey{}).(time.Time); ok && time.Until(deadline) < delay {
		delay, inTime = time.Until(deadline), false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return inTime
	}
}

// retry repeats a request while it fails for a passing reason.
func (c *Client) retry(ctx context.Context, request func() error) error {
	if err := c.unreachable.Load(); err != nil {
		return *err
	}
	start, unauthorized := time.Now(), 0
	for attempt := 0; ; attempt++ {
		err := request()
		_, answered := Status(err)
		if err == nil || answered {
			c.reached.Store(true)
		}
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case apierrors.IsUnauthorized(err):
			if unauthorized++; unauthorized == unauthorizedAttempts {
				return noAccess{fmt.Errorf("the cluster at %s refuses the credentials: %w", c.host, err)}
			}
			continue
		case !c.reached.Load() && (!transient(err) || time.Since(start) > firstContactPatience):
			err = noAccess{fmt.Errorf("cannot reach the cluster at %s (check --kubeconfig and --context): %w", c.host, err)}
			c.unreachable.Store(&err)
			return err
		case !transient(err):
			return err
		}
		if !waitAfter(ctx, err, attempt) {
			return fmt.Errorf("gave up at attempt %d: %w", attempt+1, err)
		}
	}
}

func waitAfter(ctx context.Context, err error, attempt int) bool {
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok && seconds > 0 {
		return Pause(ctx, time.Duration(seconds)*time.Second+rand.N(250*time.Millisecond))
	}
	return Backoff(ctx, attempt)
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
