package endpoints

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Goal is what a wait asks of Services' endpoints, on top of its object's own rule. The zero value asks nothing.
type Goal struct {
	// Keep gives, by the name of their Service, the ports that had a ready endpoint before the patch.
	Keep map[string][]string
	// Await makes a Service progressing until it has a ready endpoint, and Check makes it unverified.
	Await, Check bool
}

// workloadSets are where the owner of a Service's missing pods may be found.
var workloadSets = []verdict.Set{{APIVersion: "apps/v1", Kind: "Deployment"}, {APIVersion: "apps/v1", Kind: "StatefulSet"}, {APIVersion: "apps/v1", Kind: "DaemonSet"}}

// Needs returns the sets that Judge would read next, given those that the subject has.
func (g Goal) Needs(s verdict.Subject) []verdict.Set {
	r := &reads{Subject: s}
	g.judge(r, verdict.NothingToWaitFor())
	return r.asked
}

// Judge lays the goal over the verdict of the object's own rule, once that passes.
func (g Goal) Judge(s verdict.Subject, own verdict.Verdict) verdict.Verdict {
	if !own.Passes() {
		return own
	}
	r := &reads{Subject: s}
	v := g.judge(r, own)
	if r.pending {
		own.Reading = "the endpoints"
		return own
	}
	return v
}

func (g Goal) judge(r *reads, v verdict.Verdict) verdict.Verdict {
	if IsService(r.Object) && (g.Await || g.Check && ServiceOf(r.Object).HasSelector()) {
		return g.judgeAny(r, v)
	}
	if len(g.Keep) == 0 || r.Object == nil || builtin.WantsNoPods(r.Object) {
		return v
	}
	for _, name := range slices.Sorted(maps.Keys(g.Keep)) {
		v = judgeKept(r, v, name, g.Keep[name])
	}
	return v
}

// judgeAny is content with a ready endpoint on any port.
func (g Goal) judgeAny(r *reads, v verdict.Verdict) verdict.Verdict {
	service := ServiceOf(r.Object)
	b := r.backends(service, r.Applying)
	if b.Slices.Known && len(b.unserved(b.ports)) > 0 {
		b = r.backends(service, true)
	}
	lacking := b.unserved(b.ports)
	switch {
	case !b.Slices.Known && !b.Pods.Known && g.Await:
		return verdict.Failingf("endpoints unreadable", "its endpoints cannot be read; allow list and watch on endpointslices")
	case !b.Slices.Known && !b.Pods.Known:
		return withUnread(v, b)
	case len(lacking) < len(b.ports):
		v = withMessage(v, "has a ready endpoint")
		for _, p := range lacking {
			v = v.WithNote("%s", view.Join(": ", "no ready endpoint on port "+p.String(), b.explain(p)))
		}
		return withUnread(v, b)
	case g.Await:
		return withUnread(verdict.Progressingf("waiting for a ready endpoint").Because(b.explain(lacking[0])), b)
	}
	v = withMessage(v, view.Join(": ", "has no ready endpoint", b.explain(lacking[0])))
	v.State, v.Provisional, v.Lagging = verdict.Unverified, true, slices.ContainsFunc(lacking, b.isLagging)
	return withUnread(v, b).WithNote("--for endpoints waits for one")
}

// judgeKept wants a ready endpoint on each of the ports that the Service still has.
func judgeKept(r *reads, v verdict.Verdict, name string, ports []string) verdict.Verdict {
	obj, subject := r.Object, "has"
	if !IsService(obj) {
		r.listing(slicesOf(name)) // This is wanted in any case, so it need not wait for the Service.
		found := r.listing(verdict.Set{APIVersion: "v1", Kind: "Service", Name: name})
		if found.Unreadable {
			return v.WithNote("Service %s could not be read, so its endpoints were not checked; allow list and watch on services", name)
		}
		if len(found.Items) == 0 {
			return v
		}
		obj, subject = found.Items[0], "but Service "+name+" has"
	}
	service := ServiceOf(obj)
	if !service.HasSelector() || len(service.among(ports)) == 0 {
		return v
	}
	b := r.backends(service, true)
	lacking := b.unserved(b.among(ports))
	switch {
	case !b.Slices.Known && !b.Pods.Known:
		return withUnread(v, b)
	case len(lacking) == 0 && IsService(r.Object):
		return withUnread(withMessage(v, "has a ready endpoint"), b)
	case len(lacking) == 0:
		return withUnread(v, b)
	case r.Written == nil && b.Pods.Known && len(b.activePods()) == 0 && r.wasScaledAway(service, ports):
		return v.WithNote("Service %s has no endpoints, since its workload wants no pods", name)
	}
	if v.Obstacle == "" {
		v.Obstacle, v.Lagging = "endpoints of "+name, true
		v = v.WithNote("if Service %s is meant to have no endpoints, pass --for with a condition of your own, or --wait=false", name)
	}
	v.State, v.Lagging = verdict.Progressing, v.Lagging && !slices.ContainsFunc(lacking, func(p port) bool { return !b.isLagging(p) })
	loss := fmt.Sprintf("%s no ready endpoint on %s, where it had one before the patch", subject, listPorts(lacking))
	return withUnread(withMessage(v, view.Join(": ", loss, b.explain(lacking[0]))), b)
}

func listPorts(ports []port) string {
	var spelt []string
	for _, p := range ports {
		spelt = append(spelt, p.String())
	}
	return "port " + strings.Join(spelt, " or ")
}

// withMessage adds to what the object's own rule has said, unless that was nothing.
func withMessage(v verdict.Verdict, message string) verdict.Verdict {
	if v.Message == verdict.NothingToWaitFor().Message {
		v.Message = ""
	}
	v.Message = view.Join("; ", v.Message, message)
	return v
}

func withUnread(v verdict.Verdict, b backends) verdict.Verdict {
	switch {
	case !b.Slices.Unreadable:
		return v
	case b.Pods.Known:
		return v.WithNote("the EndpointSlices of Service %s could not be read, so it was judged by its pods; allow list and watch on endpointslices", b.Name)
	}
	return v.WithNote("the EndpointSlices of Service %s could not be read, so its endpoints were not checked; allow list and watch on endpointslices", b.Name)
}

// reads hands out a subject's related sets, and keeps track of what is asked for.
type reads struct {
	verdict.Subject
	asked []verdict.Set
	// pending says that an answer is still to come. Only a lack of permission is a reason to go on without one.
	pending bool
}

func (r *reads) listing(set verdict.Set) verdict.Listing {
	listing := r.Related.Sets[set]
	if !slices.Contains(r.asked, set) {
		r.asked = append(r.asked, set)
	}
	r.pending = r.pending || !listing.Known && !listing.Forbidden
	return listing
}

// backends reads the pods too if they are wanted, or if the slices cannot be read.
func (r *reads) backends(service Service, withPods bool) backends {
	b := backends{Service: service, Slices: r.listing(service.Slices())}
	if service.HasSelector() && (withPods || b.Slices.Forbidden) {
		b.Pods = r.listing(service.Pods())
	}
	return b
}

// wasScaledAway reports whether a workload that would serve the ports has come to want no pods since the patch was written.
// One that wanted none already is no excuse: then it was the patch that left the Service empty.
func (r *reads) wasScaledAway(service Service, ports []string) bool {
	isSincePatch := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Time != nil && !entry.Time.Time.Before(r.Recorded.At.Truncate(time.Second))
	}
	var workloads []*unstructured.Unstructured
	for _, set := range workloadSets {
		workloads = append(workloads, r.listing(set).Items...)
	}
	return slices.ContainsFunc(workloads, func(workload *unstructured.Unstructured) bool {
		return builtin.WantsNoPods(workload) && service.Reaches(workload, ports) && slices.ContainsFunc(workload.GetManagedFields(), isSincePatch)
	})
}
