package wait

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// successorTime is how long an object that has left a selection may take to be replaced.
const successorTime = 5 * time.Second

// Selection is a set of objects whose members come and go. A field that is empty does not narrow it.
type Selection struct {
	Resource                  cluster.Resource
	Namespace, Labels, Fields string
	// Only holds the namespaces that count, where Namespace is empty.
	Only []string
}

// follower keeps a wait in step with a selection: it adds the objects that come to match, and looks out for the successors of those that go.
type follower struct {
	run *run
	query
	selector labels.Selector
	// terms are those of the first member, which newcomers get too.
	terms   Target
	members []*waiter
	// size is the number of members that is known to be enough.
	size int
	// unreplaced says that members have gone and no others have come in time, so that their going is a failure after all.
	unreplaced bool

	// open counts the members whose wait is running. wake gets a signal when the last ends, and when the selection changes.
	open atomic.Int64
	wake chan struct{}
}

func followersOf(r *run) []*follower {
	var followers []*follower
	bySelection := map[*Selection]*follower{}
	for _, w := range r.waiters {
		s := w.target.Selection
		if s == nil || w.goal.AwaitsDeletion() {
			continue
		}
		if bySelection[s] == nil {
			// The server has accepted the selector.
			selector, _ := labels.Parse(s.Labels)
			bySelection[s] = &follower{
				run: r, query: query{resource: s.Resource, namespace: s.Namespace, labels: s.Labels, fields: s.Fields},
				selector: selector, terms: w.target, wake: make(chan struct{}, 1),
			}
			followers = append(followers, bySelection[s])
		}
		w.follower = bySelection[s]
		w.follower.members = append(w.follower.members, w)
		w.follower.size++
	}
	return followers
}

// hasWork reports whether a member is still to be waited for, or one has left. No waiter may be running.
func (f *follower) hasWork() bool {
	return f.staying() < f.size || slices.ContainsFunc(f.members, (*waiter).isOpen)
}

// memberBegan and memberEnded do nothing on a nil follower, which is that of a target with a name.
func (f *follower) memberBegan() {
	if f != nil {
		f.open.Add(1)
	}
}

func (f *follower) memberEnded() {
	if f != nil && f.open.Add(-1) == 0 {
		signal(f.wake)
	}
}

// follow returns once every member's wait has ended, and those that left have been replaced or are not going to be.
func (f *follower) follow(ctx context.Context) {
	all := subset{query: f.query}
	m := f.run.mirrors.join(all, f.wake)
	defer f.run.mirrors.leave(all, f.wake)
	var giveUp time.Time
	for f.run.waiting.Err() == nil {
		listing := m.listing(f.run.waiting, "")
		for _, w := range f.admit(listing.Items) {
			w.assess(readNothing)
			w.announce()
			w.joinOwnMirror()
			f.run.launch(ctx, w)
		}
		pause := time.Until(f.terms.Deadline)
		if f.open.Load() > 0 {
			// The members' own deadlines end this.
			pause, giveUp = time.Hour, time.Time{}
		} else {
			staying, successorIsDue := f.staying(), slices.ContainsFunc(listing.Items, awaitsSuccessor)
			if giveUp.IsZero() || successorIsDue {
				giveUp = time.Now().Add(successorTime)
			}
			if overdue := pause <= 0; staying >= f.size || overdue || time.Now().After(giveUp) {
				f.unreplaced = staying == 0 || overdue && staying < f.size && successorIsDue
				f.size = staying
				return
			}
			pause = min(pause, time.Until(giveUp))
		}
		sleep(f.run.waiting, pause, f.wake)
	}
}

func (f *follower) staying() int {
	return len(slices.DeleteFunc(slices.Clone(f.members), func(w *waiter) bool { return w.left }))
}

// awaitsSuccessor holds for what a controller may replace only when it has gone, as a StatefulSet does.
func awaitsSuccessor(obj *unstructured.Unstructured) bool {
	return obj.GetDeletionTimestamp() != nil && metav1.GetControllerOfNoCopy(obj) != nil
}

// listNewcomers admits those that a watch may have missed. If the list fails, the members that are known have to do.
func (f *follower) listNewcomers(ctx context.Context) []*waiter {
	list, _ := f.run.client.List(ctx, f.resource, f.namespace, f.options())
	f.forgetThoseThatLeft()
	return f.admit(list.Items)
}

// forgetThoseThatLeft lets an object join anew, if it has got its labels back. No waiter may be running.
// This waits for a fresh list, because a mirror can go on showing an object for a moment after it has left.
func (f *follower) forgetThoseThatLeft() {
	f.run.mu.Lock()
	defer f.run.mu.Unlock()
	maps.DeleteFunc(f.run.known, func(_ types.UID, w *waiter) bool { return w.left && w.follower == f })
}

// admit makes members of the objects that the run does not know yet.
func (f *follower) admit(objects []*unstructured.Unstructured) []*waiter {
	f.run.mu.Lock()
	defer f.run.mu.Unlock()
	var admitted []*waiter
	for _, obj := range objects {
		only := f.terms.Selection.Only
		if len(only) > 0 && !slices.Contains(only, obj.GetNamespace()) || f.run.known[obj.GetUID()] != nil || obj.GetDeletionTimestamp() != nil {
			continue
		}
		target := f.terms
		target.Ref, target.Live, target.Verify = f.resource.Ref(obj.GetNamespace(), obj.GetName()), obj, nil
		w := f.run.add(target)
		w.follower, f.members, admitted = f, append(f.members, w), append(admitted, w)
		if f.run.OnJoin != nil {
			f.run.OnJoin(target.Ref)
		}
	}
	return admitted
}

// departure returns the failure that a member's going amounts to if nothing takes its place. A Job stays, since its outcome matters.
func (f *follower) departure(w *waiter) (verdict.Verdict, bool) {
	switch {
	case f == nil || kinds.IsJob(w.target.Ref.GroupKind()):
	case w.deleted || w.latest.GetDeletionTimestamp() != nil:
		return verdict.Failedf("was deleted, and nothing that matches the selector has taken its place"), true
	case !w.verdict.Passes() && !f.selector.Matches(labels.Set(w.latest.GetLabels())):
		return verdict.Failedf("no longer matches the selector, and nothing has taken its place"), true
	}
	return verdict.Verdict{}, false
}
