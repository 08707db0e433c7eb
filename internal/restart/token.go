package restart

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/undo"
	"kpatch.io/kpatch/internal/view"
)

// annotationPrefix starts the annotation of a pod template that holds a token. Clusters store it.
const annotationPrefix = "restart.kpatch.io/"

var dataFields = []string{"data", "binaryData"}

// Request is what a run asks for with one patch of a ConfigMap or Secret.
type Request struct {
	// Token is used if the data changes. It comes from NewToken.
	Token string
	// Readers are restarted if they read a key that changes, and Named if any key does.
	Readers Readers
	Named   []*unstructured.Unstructured
}

// NewToken is random, since a hash would let those who may read pods test their guesses at a Secret.
func NewToken() string { return strings.ToLower(rand.Text()[:16]) }

// ChangedKeys lists the keys that differ between two contents of a ConfigMap or Secret.
func ChangedKeys(before, after map[string]any) []string {
	var keys []string
	for _, field := range dataFields {
		was, is := view.Map(before).Child(field), view.Map(after).Child(field)
		for _, key := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is))) {
			if !fields.Equal(was[key], is[key]) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Next returns what a patch's record is to say after a write that changes some keys, or none. request is nil if the run restarts nothing.
func Next(earlier undo.Restart, config object.Ref, record *undo.Record, changed []string, request *Request) undo.Restart {
	next := earlier
	if len(changed) > 0 {
		next.Token = ""
	}
	if request == nil {
		return next
	}
	if earlier.Token == "" {
		// No run has restarted anything for what the patch has changed so far.
		changed = slices.Concat(changed, keysChangedBy(record))
	}
	if next.Token == "" && len(changed) == 0 {
		return next
	}
	next.Token, next.Workloads = cmp.Or(next.Token, request.Token), map[string]string{}
	maps.Copy(next.Workloads, earlier.Workloads)
	for _, workload := range slices.Concat(request.Readers.Of(config, changed), request.Named) {
		if Rolls(workload) {
			next.Workloads[NameOf(workload)] = next.Token
		}
	}
	return next
}

// IsOwed reports whether a patch has changed keys for which no run has restarted anything, so that asking for a restart would write.
func IsOwed(record *undo.Record) bool {
	return record != nil && record.Restart.Token == "" && len(keysChangedBy(record)) > 0
}

// keysChangedBy counts every key of a record that has no values to compare.
func keysChangedBy(record *undo.Record) []string {
	var keys []string
	for _, f := range record.Fields {
		isKey := slices.ContainsFunc(dataFields, func(field string) bool { return f.Path.Parent() == fields.At(field) })
		if isKey && (record.ValuesMissing || f.Changed()) {
			keys = append(keys, f.Path.Name())
		}
	}
	return keys
}

// Cause is one patch on one ConfigMap or Secret. Each has an annotation of its own on the workloads, so they revert in any order.
type Cause struct {
	Config object.Ref
	Patch  object.Identity
	// manager is that of the patch on the workloads, for a cause that is known only from there.
	manager string
}

// CauseOf takes the patch's record, or nil if it has none.
func CauseOf(config object.Ref, patch object.Identity, record *undo.Record) Cause {
	if record != nil {
		patch.Name, patch.Manager = record.Name, cmp.Or(record.Restart.FirstManager, patch.Manager)
	}
	return Cause{Config: config, Patch: patch}
}

// Identity is that of the patch on the workloads. Clusters store its manager.
func (c Cause) Identity() object.Identity {
	identity := object.Derived("restart-"+c.Config.Name, "restart "+c.Config.String()+" "+c.Patch.Manager)
	identity.Name, identity.Manager = object.RestartName(c.Patch.Name, c.Config), cmp.Or(c.manager, identity.Manager)
	return identity
}

// Body is the patch that rolls a workload, unless it has this token already.
func (c Cause) Body(token string) map[string]any {
	key := annotationPrefix + strings.TrimPrefix(c.Identity().Manager, "kpatch-restart-")
	return map[string]any{"spec": map[string]any{"template": map[string]any{"metadata": map[string]any{"annotations": map[string]any{key: token}}}}}
}
