// Package undo is the pure core of kpatch. From an object, its owners, its undo records and a patch's effect,
// it works out the wanted object, the wanted owners and the new records. Nothing in it uses the network.
package undo

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// Record is all that is needed to verify and undo one patch on one object.
type Record struct {
	Name       string
	Manager    string
	APIVersion string
	// Object is the kind and name of the object, which tells its own record from a copy of another's.
	Object string
	// Sequence orders the records of an object: a higher one was applied later.
	Sequence int64
	Time     time.Time
	// Digest identifies the content of the patch.
	Digest string
	// NeedsDryRun is set when the fields alone cannot show that the patch is in place, as after $patch: replace.
	NeedsDryRun bool
	// NoUndo keeps all values out of the stored record.
	NoUndo bool
	// Companion names the Secret that holds the values, when they must not stand on the object.
	Companion string
	// Reason is what the patch's author gave as the reason for it.
	Reason string
	// PatchSet names the set that the patch is a member of.
	PatchSet string
	// Source is the file and the repository that the patch is kept in.
	Source  object.Source
	History History
	// Subresource is the one through which the patch was written, and must be reverted.
	Subresource string
	Restart     Restart
	// Endpoints is empty unless the patch could take a Service's endpoints away.
	Endpoints Endpoints
	// Patch is the patch's own text, kept where its fields depend on the object, so that status can evaluate it again.
	Patch json.RawMessage
	// LastApplied is a digest of what the object's client-side owner had applied last, if it has one.
	LastApplied string
	// Parents holds the maps and lists around the patch's fields that others apply, and so may drop as a whole.
	Parents fields.Owners
	Fields

	// ValuesMissing is set when the record was read without its values.
	ValuesMissing bool
	// Lost is set when the record is gone, and was rebuilt from what its manager still owns.
	Lost bool
}

// Restart links a patch of a ConfigMap or Secret to the workloads that were restarted for it.
type Restart struct {
	// Token is random, and changes only with the data. It is empty if the latest change restarted nothing.
	Token string `json:"token,omitempty"`
	// Workloads gives the token that each has on its pod template: that of the last change to a key which it reads.
	// They are in the object's namespace, and spelt as deployment.apps/web.
	Workloads map[string]string `json:"workloads,omitempty"`
	// FirstManager is set once the record has moved to another manager. The annotation on the workloads keeps its name.
	FirstManager string `json:"firstManager,omitempty"`
}

// Equal reports whether two records say the same about restarts.
func (r Restart) Equal(other Restart) bool {
	return r.Token == other.Token && r.FirstManager == other.FirstManager && maps.Equal(r.Workloads, other.Workloads)
}

// Owner returns the entry of managedFields that belongs to the patch.
func (r *Record) Owner() fields.Owner { return fields.Applier(r.Manager, r.APIVersion) }

// SameRun reports whether two records, either of which may be nil, come from the same apply.
func (r *Record) SameRun(other *Record) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.Sequence == other.Sequence && r.Time.Equal(other.Time)
}

// SharesFieldWith reports whether both records name some field. The steps that lead to a field do not count.
func (r *Record) SharesFieldWith(other *Record) bool {
	return slices.ContainsFunc(r.Fields, func(f Field) bool {
		theirs := other.Field(f.Path)
		return f.isGoal() && theirs != nil && theirs.Asked()
	})
}

func (r *Record) clone() *Record {
	copied := *r
	copied.Fields = slices.Clone(r.Fields)
	return &copied
}

// Endpoints gives, by the name of their Service, the ports that had a ready endpoint before a patch which could take it away.
// A rerun finds the Service as the patch left it, so only the record can tell it what was lost.
type Endpoints map[string][]string

// With returns the ports of both, and changes neither.
func (e Endpoints) With(other Endpoints) Endpoints {
	if len(other) == 0 {
		return e
	}
	all := Endpoints{}
	maps.Copy(all, e)
	for service, ports := range other {
		all[service] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[service], ports))))
	}
	return all
}
