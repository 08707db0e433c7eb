// Package kubelet stands in for the kubelets of the test cluster. It runs nothing: it reports for each pod
// the status that the names of its images ask for. docs/contributing/test-cluster.md lists them.
package kubelet

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
)

const (
	nodes   = 3
	workers = 8
)

// A Kubelet serves every pod that is bound to a Node.
type Kubelet struct {
	client  coreclient.CoreV1Interface
	version *version.Version
	logs    *httptest.Server
	repeats *record.EventCorrelator
	store   cache.Store
	queue   workqueue.TypedDelayingInterface[string]
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu           sync.Mutex
	pods         map[string]*pod
	admitted     int
	firstFailure map[types.UID]types.UID // a controller's one pod that failed with fail-once
}

// Start registers the Nodes node-1 to node-3, of the given version, and serves pods until Stop.
func Start(ctx context.Context, config *rest.Config, v *version.Version) (*Kubelet, error) {
	config = rest.CopyConfig(config)
	config.UserAgent, config.ContentType, config.WarningHandler = "kubelet", runtime.ContentTypeProtobuf, rest.NoWarnings{}
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	k := &Kubelet{client: client, version: v, pods: map[string]*pod{}, firstFailure: map[types.UID]types.UID{}}
	k.listen()
	k.run(context.WithoutCancel(ctx))
	for i := range nodes {
		if err := k.register(ctx, fmt.Sprintf("node-%d", i+1)); err != nil {
			k.Stop()
			return nil, err
		}
	}
	return k, nil
}

// Stop returns when the kubelet is idle.
func (k *Kubelet) Stop() {
	k.cancel()
	k.queue.ShutDown()
	k.running.Wait()
	k.logs.Close()
}

func (k *Kubelet) listen() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLogs)
	k.logs = httptest.NewUnstartedServer(mux)
	k.logs.Config.ErrorLog = log.New(io.Discard, "", 0)
	k.logs.StartTLS()
}

func (k *Kubelet) run(ctx context.Context) {
	ctx, k.cancel = context.WithCancel(ctx)
	k.repeats = record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{})
	k.queue = workqueue.NewTypedDelayingQueue[string]()
	enqueue := func(object any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			k.queue.Add(key)
		}
	}
	var informer cache.Controller
	k.store, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(k.client.RESTClient(), "pods", "", fields.OneTermNotEqualSelector("spec.nodeName", "")),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }, DeleteFunc: enqueue},
	})
	k.running.Go(func() { informer.RunWithContext(ctx) })
	for range workers {
		k.running.Go(func() { k.work(ctx) })
	}
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		key, shutDown := k.queue.Get()
		if shutDown {
			return
		}
		if err := k.sync(ctx, key); err != nil { // A stale copy, or a server that is restarting.
			k.queue.AddAfter(key, beat)
		}
		k.queue.Done(key)
	}
}

// leaveAloneAnnotation marks a pod whose status the test writes itself.
const leaveAloneAnnotation = "kubelet.test/leave-alone"

func (k *Kubelet) sync(ctx context.Context, key string) error {
	item, exists, err := k.store.GetByKey(key)
	if !exists {
		k.forget(key)
		return err
	}
	object, now := item.(*corev1.Pod), time.Now()
	if phase := object.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodFailed || object.Annotations[leaveAloneAnnotation] != "" {
		return k.finishDeletion(ctx, object)
	}
	if reason, message := refusal(object); reason != "" {
		return k.reject(ctx, object, reason, message, now)
	}
	p := k.admit(key, object, now)
	// A pod takes no step until its last one has been reported, so a busy machine loses none of its states.
	p.object = object
	if p.unsent {
		k.queue.AddAfter(key, beat)
	} else if next := p.advance(now); !next.IsZero() {
		k.queue.AddAfter(key, time.Until(next))
	}
	if reported := p.report(now); !equality.Semantic.DeepEqual(reported.Status, object.Status) {
		_, err = k.client.Pods(object.Namespace).UpdateStatus(ctx, reported, metav1.UpdateOptions{})
	}
	p.unsent = err != nil
	return err
}

func (k *Kubelet) finishDeletion(ctx context.Context, object *corev1.Pod) error {
	if grace := object.DeletionGracePeriodSeconds; grace == nil || *grace == 0 {
		return nil
	}
	return k.client.Pods(object.Namespace).Delete(ctx, object.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(object.UID)),
	})
}

func (k *Kubelet) admit(key string, object *corev1.Pod, now time.Time) *pod {
	k.mu.Lock()
	defer k.mu.Unlock()
	if p := k.pods[key]; p == nil || p.object.UID != object.UID {
		k.admitted++
		ip := fmt.Sprintf("127.64.%d.%d", k.admitted/250%250, 1+k.admitted%250)
		if object.Spec.HostNetwork {
			ip = loopback
		}
		k.pods[key] = newPod(k, object, ip, now)
	}
	return k.pods[key]
}

func (k *Kubelet) forget(key string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.pods, key)
}

func (k *Kubelet) firstToFail(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return true
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.firstFailure[owner.UID] == "" {
		k.firstFailure[owner.UID] = pod.UID
	}
	return k.firstFailure[owner.UID] == pod.UID
}

// backOffHasCause reports whether ImagePullBackOff repeats the pull's error, which older kubelets drop.
func (k *Kubelet) backOffHasCause() bool { return k.version.AtLeast(version.MajorMinor(1, 32)) }
