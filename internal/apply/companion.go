package apply

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/planner"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// A Secret's undo record keeps its values in a companion Secret. Each version of a record gets a new companion, created
// before the write that names it, so the object always names one that matches. Clusters store these spellings.
const (
	companionType    = "kpatch.io/undo"
	companionPrefix  = "kpatch-undo-"
	companionKey     = "record"
	companionManager = "kpatch"
	// targetLabel holds the target's uid, and baseLabel the version of it on which the companion's write was planned.
	targetLabel = object.UndoPrefix + "target"
	baseLabel   = object.UndoPrefix + "base"
)

// companions is what a result knows of its object's companions.
type companions struct {
	// known lists those that were read or created, which are the only ones to delete without a second look.
	known []string
	// wanted lists those that the write needs.
	wanted []*unstructured.Unstructured
}

// IsCompanion reports whether an object, or its metadata, is kpatch's own.
func IsCompanion(obj *unstructured.Unstructured) bool {
	return object.RefOf(obj).IsSecret() && strings.HasPrefix(obj.GetName(), companionPrefix) && obj.GetLabels()[targetLabel] != ""
}

func companionPrefixOf(target *unstructured.Unstructured) string {
	return companionPrefix + string(target.GetUID()) + "-"
}

func isCompanionOf(target, companion *unstructured.Unstructured) bool {
	return strings.HasPrefix(companion.GetName(), companionPrefixOf(target)) &&
		slices.ContainsFunc(companion.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == target.GetUID() })
}

// readCompanions gives the records of a Secret their values. A record whose companion is gone, or is not the target's, stays without them.
func (e Engine) readCompanions(ctx context.Context, r Result) Result {
	e.Secrets.Learn(r.Live.Object)
	r.Unreadable = map[string]error{}
	for _, record := range r.Before.Records {
		if !strings.HasPrefix(record.Companion, companionPrefixOf(r.Live)) || strings.ContainsAny(record.Companion, "/%") {
			continue
		}
		companion, err := e.Client.Get(ctx, r.Resource, r.Ref.Namespace, record.Companion)
		switch {
		case apierrors.IsNotFound(err):
			// Another run may have just replaced it.
			r.footing = doubtful
		case apierrors.IsForbidden(err):
			r.Unreadable[record.Manager] = fmt.Errorf("read the undo record of %s: %w", record.Name, err)
		case err != nil:
			r.footing = firm
			return r.failed(err)
		case isCompanionOf(r.Live, companion):
			filled, err := r.Before.Fill(record, recordIn(companion))
			if err != nil {
				r.Unreadable[record.Manager] = problem.New(problem.Failed, "%w; to give up the earlier values instead, delete that Secret", err)
				continue
			}
			e.learnEarlierValues(filled.Record(record.Manager))
			r.Before, r.companions.known = filled, append(r.companions.known, record.Companion)
		}
	}
	return r
}

// learnEarlierValues has a Secret's rotated values masked too, wherever they still stand.
func (e Engine) learnEarlierValues(record *undo.Record) {
	earlier := map[string]any{}
	for _, f := range record.Fields {
		if f.Path.Parent() == fields.At("data") {
			earlier[string(f.Path)] = f.Before.Value
		}
	}
	e.Secrets.Learn(map[string]any{"data": earlier})
}

func recordIn(companion *unstructured.Unstructured) string {
	encoded, _, _ := unstructured.NestedString(companion.Object, "data", companionKey)
	// What is not base64 is no record either, and decoding the record says so.
	text, _ := base64.StdEncoding.DecodeString(encoded)
	return string(text)
}

// planCompanions names a new companion for each record that changes, and makes sure that it can be created.
func (e Engine) planCompanions(ctx context.Context, r Result) Result {
	for manager, err := range r.Unreadable {
		if !r.After.HasSameRecord(r.Before, manager) {
			return r.failed(err)
		}
	}
	for _, record := range r.After.Records {
		if !r.Ref.IsSecret() || record.NoUndo || record.ValuesMissing || r.After.HasSameRecord(r.Before, record.Manager) {
			continue
		}
		text := record.WithValues()
		if len(text) > undo.MaxRecordSize {
			return r.failed(problem.New(problem.Invalid, "the undo record does not fit in a Secret; %s", planner.OfferNoUndo))
		}
		companion := newCompanion(r.Live, text)
		e.Secrets.Learn(companion.Object)
		if _, err := e.Client.Create(ctx, r.Resource, companion, cluster.WriteOptions{Manager: companionManager, DryRun: true}); err != nil {
			return r.failed(problem.New(problem.ClassOf(classify(err)),
				"cannot create the Secret that keeps the earlier values: %w; allow that, or %s", err, planner.OfferNoUndo))
		}
		named := *record
		named.Companion = companion.GetName()
		r.After, r.companions.wanted = r.After.With(record.Manager, &named), append(r.companions.wanted, companion)
	}
	return r
}

func newCompanion(target *unstructured.Unstructured, record string) *unstructured.Unstructured {
	companion := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": companionType,
		"data": map[string]any{companionKey: base64.StdEncoding.EncodeToString([]byte(record))},
	}}
	companion.SetNamespace(target.GetNamespace())
	companion.SetName(companionPrefixOf(target) + rand.String(8))
	companion.SetLabels(map[string]string{targetLabel: string(target.GetUID()), baseLabel: target.GetResourceVersion()})
	companion.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: target.GetName(), UID: target.GetUID()}})
	return companion
}

func (e Engine) createCompanions(ctx context.Context, r Result) (Result, error) {
	for _, companion := range r.companions.wanted {
		r.companions.known = append(slices.Clip(r.companions.known), companion.GetName())
		_, err := e.Client.Create(ctx, r.Resource, companion, cluster.WriteOptions{Manager: companionManager})
		// The name is random, so one that exists is from an attempt whose answer was lost.
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return r, err
		}
	}
	r.companions.wanted = nil
	return r, nil
}

// dropCompanions deletes those of some companions that the object no longer names. One that stays goes with the target, or the next revert.
func (e Engine) dropCompanions(ctx context.Context, r Result, names []string) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if namesCompanion(r.Latest, name) {
			continue
		}
		if err := e.Client.Delete(ctx, r.Resource, r.Ref.Namespace, name, nil, false); err != nil && !apierrors.IsNotFound(err) {
			e.Announce(r.Ref, fmt.Sprintf("Secret %s holds earlier values and is no longer needed, but stays: %v", name, err))
		}
	}
}

// tidyCompanions follows a commit. After a revert it also looks for companions that an interrupted run left behind.
func (e Engine) tidyCompanions(ctx context.Context, r Result) {
	if r.Outcome == Unconfirmed || !r.Ref.IsSecret() {
		return
	}
	var strays []string
	if r.Err == nil && slices.ContainsFunc(r.Steps, func(step *planner.Step) bool { return step.Reverts }) {
		r, strays = e.findStrays(ctx, r)
	}
	e.dropCompanions(ctx, r, slices.Concat(r.companions.known, strays))
}

func namesCompanion(target *unstructured.Unstructured, companion string) bool {
	for key, text := range target.GetAnnotations() {
		if strings.HasPrefix(key, object.UndoPrefix) && strings.Contains(text, companion) {
			return true
		}
	}
	return false
}

// findStrays finds none without the permission to list. It spares a companion whose write could still land.
// The result has a read from after the list, which tells the companions that are in use.
func (e Engine) findStrays(ctx context.Context, r Result) (Result, []string) {
	isOurs := func(companion *unstructured.Unstructured) bool { return isCompanionOf(r.Live, companion) }
	found, err := e.Client.ListMetadata(ctx, r.Resource, r.Ref.Namespace, targetLabel+"="+string(r.Live.GetUID()), isOurs)
	if err != nil || len(found) == 0 {
		return r, nil
	}
	if r, err = e.reread(ctx, r); err != nil {
		return r, nil
	}
	var strays []string
	for _, companion := range found {
		if companion.GetLabels()[baseLabel] != r.Latest.GetResourceVersion() {
			strays = append(strays, companion.GetName())
		}
	}
	return r, strays
}
