// Package patchset finds the objects of a patch set. Each undo record says which set its patch is in, and that alone decides.
// The inventory only says where to look: it lists every object that may have a member, so it may list too much, never too little.
package patchset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/object"
)

const (
	// formatVersion is stored, and a release refuses an inventory with a higher one.
	formatVersion = 1
	// claimTime is how long an object with no member stays listed for a run that said it would write one, and has not ended.
	claimTime = time.Hour
)

// An inventory holds the listed objects, whatever their API version.
type inventory map[key]listing

type key struct {
	schema.GroupKind
	namespace, name string
}

type listing struct {
	ref object.Ref
	// claimed is when a run said that it would write a member to the object. It is zero once that run has ended.
	claimed time.Time
}

func keyOf(ref object.Ref) key { return key{ref.GroupKind(), ref.Namespace, ref.Name} }

// isClaimed reports whether a run, other than the one that claimed at own, may still write a member to the object.
func (l listing) isClaimed(own, now time.Time) bool {
	return !l.claimed.IsZero() && !l.claimed.Equal(own) && now.Sub(l.claimed) < claimTime
}

// claim lists the objects for a run that is about to write. It leaves another run's claim, which only that run can call off.
func (inv inventory) claim(refs []object.Ref, now time.Time) {
	for _, ref := range refs {
		if !inv[keyOf(ref)].isClaimed(now, now) {
			inv[keyOf(ref)] = listing{ref: ref, claimed: now}
		}
	}
}

func (inv inventory) sorted() []listing {
	return slices.SortedFunc(maps.Values(inv), func(a, b listing) int {
		return cmp.Or(cmp.Compare(a.ref.APIVersion, b.ref.APIVersion), cmp.Compare(a.ref.Kind, b.ref.Kind),
			cmp.Compare(a.ref.Namespace, b.ref.Namespace), a.claimed.Compare(b.claimed), cmp.Compare(a.ref.Name, b.ref.Name))
	})
}

type storedInventory struct {
	Version int           `json:"version"`
	Objects []storedGroup `json:"objects"`
}

// storedGroup says once what many objects share, so that tens of thousands fit in a ConfigMap.
type storedGroup struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Claimed    time.Time `json:"claimed,omitzero"`
	Names      []string  `json:"names"`
}

func (g storedGroup) listing(name string) listing {
	return listing{ref: object.Ref{APIVersion: g.APIVersion, Kind: g.Kind, Namespace: g.Namespace, Name: name}, claimed: g.Claimed}
}

func (inv inventory) encode() string {
	var groups []storedGroup
	for _, l := range inv.sorted() {
		if len(groups) == 0 || groups[len(groups)-1].listing(l.ref.Name) != l {
			groups = append(groups, storedGroup{APIVersion: l.ref.APIVersion, Kind: l.ref.Kind, Namespace: l.ref.Namespace, Claimed: l.claimed})
		}
		last := &groups[len(groups)-1]
		last.Names = append(last.Names, l.ref.Name)
	}
	// Strings and times always encode.
	text, _ := json.Marshal(storedInventory{Version: formatVersion, Objects: groups})
	return string(text)
}

// decode takes nothing on trust, since what it reads becomes part of the path of a request.
func decode(text string) (inventory, error) {
	var stored storedInventory
	err := json.Unmarshal([]byte(text), &stored)
	switch {
	case stored.Version > formatVersion:
		return nil, fmt.Errorf("has format version %d, and this kpatch reads up to %d: use a newer kpatch", stored.Version, formatVersion)
	case err != nil || stored.Version < 1:
		return nil, errors.New("is damaged: it is not a list of objects with a format version")
	}
	inv := inventory{}
	for _, group := range stored.Objects {
		version, err := schema.ParseGroupVersion(group.APIVersion)
		for _, name := range group.Names {
			if err != nil || version.Version == "" || group.Kind == "" || name == "" ||
				!arePathSegments(version.Group, version.Version, group.Namespace, name) {
				return nil, fmt.Errorf("is damaged: %s %s %q cannot be an object", group.APIVersion, group.Kind, name)
			}
			l := group.listing(name)
			inv[keyOf(l.ref)] = l
		}
	}
	return inv, nil
}

func arePathSegments(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return len(content.IsPathSegmentName(name)) > 0 })
}
