package wait

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestReadyTargetsCostNoRequest(t *testing.T) {
	client, err := cluster.New(&rest.Config{Host: "cluster.invalid", Dial: func(context.Context, string, string) (net.Conn, error) {
		t.Error("a request was sent")
		return nil, net.ErrClosed
	}})
	if err != nil {
		t.Fatal(err)
	}
	targets := make([]Target, 5000)
	var verified atomic.Int64
	reported := 0
	for i := range targets {
		targets[i].Live = parse(t, "apiVersion: apps/v1, kind: Deployment, spec: {replicas: 0}, status: {observedGeneration: 1}")
		targets[i].Verify = func(*unstructured.Unstructured) error { verified.Add(1); return nil }
	}
	for _, result := range Until(t.Context(), client, targets, Options{OnChange: func(int, verdict.Verdict) { reported++ }}) {
		if result.Err != nil || result.Verdict.State != verdict.Ready {
			t.Fatalf("got %+v", result)
		}
	}
	if int(verified.Load()) != len(targets) || reported != len(targets) {
		t.Errorf("%d were verified and %d reported", verified.Load(), reported)
	}
}

func TestNewcomerGetsItsOwnTimeForAFirstStatus(t *testing.T) {
	client, err := cluster.New(&rest.Config{Host: "cluster.invalid"})
	if err != nil {
		t.Fatal(err)
	}
	widget := func(uid string) *unstructured.Unstructured {
		return parse(t, "apiVersion: example.com/v1, kind: Widget, metadata: {uid: "+uid+"}")
	}
	target := Target{Resource: cluster.Resource{HasStatus: true}, Live: widget("a"), Selection: &Selection{}}
	r := newRun(t.Context(), client, []Target{target}, Options{})
	defer r.stopAll()
	r.waiters[0].began = time.Now().Add(-time.Hour)
	r.followers[0].admit([]*unstructured.Unstructured{widget("b")})
	for i, want := range []verdict.State{verdict.Unverified, verdict.Progressing} {
		if got := r.waiters[i].judge(readNothing); got.State != want {
			t.Errorf("member %d: got %s (%s), want %s", i, got.State, got.Message, want)
		}
	}
}

func TestOnce(t *testing.T) {
	const paused = "apiVersion: apps/v1, kind: Deployment, spec: {paused: true}, status: {observedGeneration: 1}"
	for _, c := range []struct {
		object string
		strict bool
		want   problem.Class
	}{
		{"apiVersion: v1, kind: ConfigMap", true, problem.None},
		{paused, false, problem.None},
		{paused, true, problem.Failed},
		{"apiVersion: batch/v1, kind: Job", false, problem.TimedOut},
		{"apiVersion: v1, kind: Pod, status: {phase: Failed}", false, problem.Failed},
	} {
		if got := Once(parse(t, c.object), nil, nil, Options{Strict: c.strict}); problem.ClassOf(got.Err) != c.want {
			t.Errorf("%s: got %v, want class %d", c.object, got.Err, c.want)
		}
	}
}

func TestPodsWithOneCauseAreOneFinding(t *testing.T) {
	var problems []verdict.PodProblem
	for i := range 50 {
		reason := []string{"ErrImagePull", "ImagePullBackOff"}[i%2]
		problems = append(problems, verdict.PodProblem{Pod: fmt.Sprint("web-", i), Container: "app", Cause: "pull", Reason: reason})
	}
	problems = append(problems, verdict.PodProblem{Pod: "web-0", Container: "proxy", Cause: "crash", ExitCode: new(int64(2))})
	want := []Finding{
		{Pods: []string{"web-0", "web-1", "web-2"}, PodCount: 50, Container: "app", Reason: "ErrImagePull"},
		{Pods: []string{"web-0"}, PodCount: 1, Container: "proxy", ExitCode: new(int64(2))},
	}
	findings, _ := groupProblems(problems)
	if diff := cmp.Diff(want, findings); diff != "" {
		t.Error(diff)
	}
}

func TestMirrorIgnoresWhatIsOlderThanItsSeed(t *testing.T) {
	at := func(name, version string) *unstructured.Unstructured {
		return parse(t, "metadata: {name: "+name+", resourceVersion: '"+version+"'}")
	}
	m := newMirror(nil, query{index: byName})
	for _, seed := range []*unstructured.Unstructured{at("a", "100"), at("b", "9")} {
		m.addReader(seed.GetName(), make(chan struct{}, 1))
		m.seed(seed)
	}
	m.update(entry{object: at("a", "99"), deleted: true})
	m.update(entry{object: at("b", "10"), deleted: true})
	m.update(entry{object: at("unwanted", "101")})
	if a, b := m.entries["a"], m.entries["b"]; a.deleted || !b.deleted || len(m.entries) != 2 || m.oldestSeed.GetName() != "b" {
		t.Errorf("got %+v, starting from %v", m.entries, m.oldestSeed)
	}
}

// A reader's cost must not depend on how much else the namespace holds, so the mirror keeps each key's objects apart.
func TestMirrorKeepsEachOwnersPodsApart(t *testing.T) {
	m := newMirror(nil, query{index: byOwner})
	m.stop, m.known = func() {}, true
	put := func(name, owner string, deleted bool) {
		pod := parse(t, fmt.Sprintf("metadata: {name: %s, labels: {pod-template-hash: h}, ownerReferences: [{kind: ReplicaSet, name: %s-h, uid: %[2]s, controller: true}]}", name, owner))
		e := m.entryOf(t.Context(), nil, pod)
		e.deleted = deleted
		m.update(e)
	}
	for i := range 300 {
		put(fmt.Sprint("pod-", i), fmt.Sprint("set-", i/3), false)
	}
	woken, spared := make(chan struct{}, 1), make(chan struct{}, 1)
	m.addReader("set-0", woken)
	m.addReader("set-2", spared)
	put("pod-0", "set-1", false)
	put("pod-1", "set-0", true)
	for key, want := range map[string]int{"set-0": 1, "deployment/set-0": 1, "set-1": 4, "deployment/set-1": 4, "set-2": 3, "other": 0} {
		if got := len(m.listing(t.Context(), key).Items); got != want || len(m.byKey[key]) != want {
			t.Errorf("%s: got %d pods, want %d", key, got, want)
		}
	}
	if len(woken) != 1 || len(spared) != 0 {
		t.Errorf("the changed owner got %d signals, and another %d", len(woken), len(spared))
	}
}
