package wait

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/workqueue"

	"kpatch.io/kpatch/internal/kube/cluster"
)

const (
	// A watch that has died looks like one with no news, so silence leads to a fresh read, less often as it goes on.
	firstSilence   = 4 * time.Second
	longestSilence = 30 * time.Second
	// The pause between rounds grows up to longestPoll, or up to longestRetry while reads fail.
	pauseStep    = 100 * time.Millisecond
	longestPoll  = 2 * time.Second
	longestRetry = 30 * time.Second

	readTime       = time.Minute
	concurrentGets = 16
)

// feed keeps a mirror up to date: by watch if it may, else by list, else by GET.
type feed struct {
	mirror *mirror
	client *cluster.Client
	// version is where the next watch starts. When it is empty, a read comes first.
	version         string
	noWatch, noList bool
	silence, pause  time.Duration
}

func (f *feed) run(ctx context.Context) {
	for ctx.Err() == nil {
		longestPause := longestPoll
		if f.version == "" || f.noWatch {
			err := f.read(ctx)
			f.mirror.finishRead(err)
			if err != nil {
				longestPause = longestRetry
			}
		}
		if f.version != "" && !f.noWatch {
			f.watch(ctx)
		}
		sleep(ctx, min(f.pause, longestPause), nil)
		f.pause = min(2*f.pause+pauseStep, longestPause)
	}
}

func (f *feed) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	f.version = ""
	if f.noList || f.noWatch && f.mirror.name != "" {
		return f.getEach(ctx)
	}
	list, err := f.mirror.list(ctx, f.client)
	switch {
	case err == nil:
		f.version = list.ResourceVersion
		f.mirror.replace(f.mirror.entriesOf(ctx, f.mirror.pool.ownerChains, list.Items))
	case f.mirror.index == byName:
		f.noList = isRefusal(err)
		return f.getEach(ctx)
	}
	return err
}

func (f *feed) getEach(ctx context.Context) error {
	names := f.mirror.wantedKeys()
	errs := make([]error, len(names))
	workqueue.ParallelizeUntil(context.Background(), concurrentGets, len(names), func(i int) {
		switch obj, err := f.client.Get(ctx, f.mirror.resource, f.mirror.namespace, names[i]); {
		case apierrors.IsNotFound(err):
			f.mirror.remove(names[i])
		case err != nil:
			errs[i] = err
		default:
			f.take(ctx, obj, false)
		}
	})
	return cmp.Or(errs...)
}

// watch follows one watch to its end. The next resumes only after one that brought news and was then cut off.
func (f *feed) watch(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(f.silence, cancel)
	defer silence.Stop()
	options, opened := f.mirror.options(), time.Now()
	options.ResourceVersion, f.version = f.version, ""
	stream, err := f.client.Watch(ctx, f.mirror.resource, f.mirror.namespace, options)
	if err != nil {
		f.noWatch = isRefusal(err)
		return
	}
	defer stream.Stop()
	f.consume(ctx, stream, func() { silence.Reset(f.silence) })
	if ctx.Err() != nil {
		f.version, f.silence = "", min(2*f.silence, longestSilence)
	}
	if time.Since(opened) > longestPoll {
		f.pause = 0
	}
}

func (f *feed) consume(ctx context.Context, stream watch.Interface, heard func()) {
	for event := range stream.ResultChan() {
		obj, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			f.version = ""
			return
		}
		heard()
		f.version = obj.GetResourceVersion()
		if event.Type != watch.Bookmark {
			f.take(ctx, obj, event.Type == watch.Deleted)
		}
	}
}

func (f *feed) take(ctx context.Context, obj *unstructured.Unstructured, deleted bool) {
	e := f.mirror.entryOf(ctx, f.mirror.pool.ownerChains, obj)
	e.deleted = deleted
	f.mirror.update(e)
}

// isRefusal reports whether asking again in the same way is pointless.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsBadRequest(err)
}
