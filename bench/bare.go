package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// A script is the requests of the bare client, which sends all the dry runs before the first write, as kpatch does.
type script struct{ DryRuns, Writes []scripted }

type scripted struct {
	URI, ContentType string
	Body             []byte
}

// runningBare returns the bare client. It sends kpatch's very dry runs and writes, ready made, and neither reads an object nor decodes an answer.
func (s *site) runningBare(runs int) *contender {
	file := filepath.Join(s.dir, "requests.json")
	return s.runningAfter(func(ctx context.Context) error { return s.record(ctx, file) }, "A bare client", runs, s.self, "-replay", file)
}

// record has kpatch apply the input through a proxy that turns each write into a dry run, so that the objects stay as they are.
func (s *site) record(ctx context.Context, file string) error {
	var recorded script
	recorder, err := proxy.Start(s.Config, func(r proxy.Request) proxy.Fault {
		if r.Method != http.MethodPatch {
			return proxy.Pass()
		}
		request := scripted{r.Path + "?" + r.Query.Encode(), r.Header.Get("Content-Type"), r.Body}
		if r.IsDryRun() {
			recorded.DryRuns = append(recorded.DryRuns, request)
		} else {
			recorded.Writes = append(recorded.Writes, request)
		}
		return proxy.WithQuery("dryRun", metav1.DryRunAll)
	})
	if err != nil {
		return err
	}
	err = s.runVia(ctx, []*rest.Config{recorder.Config}, s.apply()...)
	if recorder.Close(); err != nil {
		return err
	}
	if len(recorded.DryRuns) != s.objects || len(recorded.Writes) != s.objects {
		return fmt.Errorf("kpatch sent %d dry runs and %d writes for %d objects", len(recorded.DryRuns), len(recorded.Writes), s.objects)
	}
	return writeJSON(file, recorded)
}

// replay is the bare client.
func replay(ctx context.Context, file string) error {
	var recorded script
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err := errors.Join(err, readJSON(file, &recorded)); err != nil {
		return err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return err
	}
	// Without the limit, each of the first requests would open a connection of its own.
	transport, err := rest.HTTPWrappersForConfig(config, &http.Transport{TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, MaxConnsPerHost: 1})
	if err != nil {
		return err
	}
	for _, requests := range [][]scripted{recorded.DryRuns, recorded.Writes} {
		var sending errgroup.Group
		sending.SetLimit(cluster.DefaultConcurrency)
		for _, r := range requests {
			sending.Go(func() error { return r.send(ctx, transport, config.Host) })
		}
		if err := sending.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (r scripted) send(ctx context.Context, transport http.RoundTripper, host string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPatch, host+r.URI, bytes.NewReader(r.Body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", r.ContentType)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", r.URI, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
