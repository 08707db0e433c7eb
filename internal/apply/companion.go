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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// A record whose values must not stand on its object keeps them in a companion Secret. Each version of a record gets a new companion, created
// before the write that names it, so the object always names one that matches. Clusters store these spellings.
const (
	companionType    = "kpatch.io/undo"
	companionKey     = "record"
	companionManager = "kpatch"
	// baseLabel holds the version of the target on which the companion's write was planned.
	baseLabel = object.UndoPrefix + "base"
)

// companions is what a result knows of its object's companions.
type companions struct {
	// known lists those that were read or created, which are the only ones to delete without a second look.
	known []string
	// wanted lists those that the write needs.
	wanted []*unstructured.Unstructured
}

// IsCompanion gives way to marks.IsCompanion.
func IsCompanion(obj *unstructured.Unstructured) bool { return marks.IsCompanion(obj) }

func companionPrefixOf(target *unstructured.Unstructured) string {
	return marks.CompanionPrefix + string(target.GetUID()) + "-"
}

func secrets() cluster.Resource {
	resource, _ := cluster.StableKind(schema.GroupVersionKind{Version: "v1", Kind: "Secret"})
	return resource
}

func ownedBy(target *unstructured.Unstructured) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: target.GetAPIVersion(), Kind: target.GetKind(), Name: target.GetName(), UID: target.GetUID()}}
}

// isCompanionOf goes by the owner's name and not its uid, which changes when both are restored from a backup.
func isCompanionOf(target, companion *unstructured.Unstructured) bool {
	return marks.IsCompanion(companion) && slices.ContainsFunc(companion.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return object.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name}.String() == object.RefOf(target).String()
	})
}

// isOrphanOf reports whether a companion that has lost its owner, as in a restore by Velero, was the target's. Anybody who can
// edit the target can make its record name another's companion, so only the companion's own content counts.
func isOrphanOf(r Result, companion *unstructured.Unstructured, whole *undo.Record) bool {
	if !marks.IsCompanion(companion) || len(companion.GetOwnerReferences()) > 0 {
		return false
	}
	if whole.Object != "" {
		return whole.Object == r.Ref.String()
	}
	// Formats 1 and 2 do not name their object. A value that the patch has set, and that the target has, shows it as well.
	return slices.ContainsFunc(whole.Fields, func(f undo.Field) bool {
		return f.Path.Parent() == fields.At("data") && f.After.Present && f.After.Equal(f.In(r.Before.Content))
	})
}

// readCompanions gives records the values that are in companions. One whose companion is gone, or is not the target's, stays without them.
func (e Engine) readCompanions(ctx context.Context, r Result) Result {
	r.Unreadable = map[string]error{}
	for _, record := range r.Before.WithCompanions() {
		if !strings.HasPrefix(record.Companion, marks.CompanionPrefix) || strings.ContainsAny(record.Companion, "/%") || r.Ref.Namespace == "" {
			continue
		}
		companion, err := e.Client.Get(ctx, secrets(), r.Ref.Namespace, record.Companion)
		switch {
		case apierrors.IsNotFound(err):
			// Another run may have just replaced it.
			r.footing = doubtful
		case apierrors.IsForbidden(err):
			r.Unreadable[record.Manager] = fmt.Errorf("read the undo record of %s: %w", record.Name, err)
		case err != nil:
			r.footing = firm
			return r.failed(err)
		default:
			r = r.withCompanion(record, companion)
		}
	}
	return r
}

func (r Result) withCompanion(record *undo.Record, companion *unstructured.Unstructured) Result {
	whole, err := undo.Decode(recordIn(companion), record.Manager)
	switch isOwned := isCompanionOf(r.Live, companion); {
	case err == nil && (isOwned || isOrphanOf(r, companion, whole)):
		r.Before, r.companions.known = r.Before.Fill(record, whole), append(r.companions.known, record.Companion)
	case isOwned:
		r.Unreadable[record.Manager] = problem.New(problem.Failed,
			"the undo record in Secret %s %w; to give up the earlier values instead, delete that Secret", record.Companion, err)
	}
	return r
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
		why := whyCompanion(r.Plan, record)
		if why == "" {
			continue
		}
		if r.Ref.Namespace == "" {
			return r.failed(problem.New(problem.Invalid, "%s, and an object with no namespace can have no Secret for them; %s", why, planner.OfferNoUndo))
		}
		text := record.WithValues()
		if len(text) > undo.MaxRecordSize {
			return r.failed(problem.New(problem.Invalid, "the undo record does not fit in a Secret; %s", planner.OfferNoUndo))
		}
		companion := newCompanion(r.Live, text)
		e.Secrets.Learn(companion.Object)
		if _, err := e.Client.Create(ctx, secrets(), companion, cluster.WriteOptions{Manager: companionManager, DryRun: true}); err != nil {
			return r.failed(problem.New(problem.ClassOf(classify(err)),
				"%s, and the Secret for them cannot be created: %w; allow that, or %s", why, err, planner.OfferNoUndo))
		}
		named := *record
		named.Companion = companion.GetName()
		r.After, r.companions.wanted = r.After.With(record.Manager, &named), append(r.companions.wanted, companion)
	}
	return r
}

// whyCompanion says why a plan's write needs a new companion for a record, or is empty.
func whyCompanion(plan planner.Plan, record *undo.Record) string {
	isNew := func(record *undo.Record) bool { return !plan.After.HasSameRecord(plan.Before, record.Manager) }
	if record.NoUndo || record.ValuesMissing {
		return ""
	}
	// The companions of a Job that is replaced go with it.
	changes := isNew(record) || plan.Replaces
	switch {
	case record.Companion != "" && !changes:
		return ""
	case plan.Ref.IsSecret():
		return "the earlier values are a Secret's"
	case plan.After.Home.Beside && kinds.PassesAnnotationsOn(plan.Ref.GroupKind()):
		return "the earlier values cannot go in an annotation, which this kind's controller acts on"
	case plan.After.Home.Beside:
		return "the earlier values cannot go in an annotation, which admission drops from this object"
	case record.Companion != "", changes && plan.After.StoresCredential(record, plan.Before),
		slices.ContainsFunc(plan.After.Records, func(other *undo.Record) bool { return record.HasMovedValueOf(other) && isNew(other) }):
		return "the values to record include a credential"
	}
	return ""
}

func newCompanion(target *unstructured.Unstructured, record string) *unstructured.Unstructured {
	companion := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": companionType,
		"data": map[string]any{companionKey: base64.StdEncoding.EncodeToString([]byte(record))},
	}}
	companion.SetNamespace(target.GetNamespace())
	companion.SetName(companionPrefixOf(target) + rand.String(8))
	companion.SetLabels(map[string]string{marks.TargetLabel: string(target.GetUID()), baseLabel: target.GetResourceVersion()})
	companion.SetOwnerReferences(ownedBy(target))
	return companion
}

func (e Engine) createCompanions(ctx context.Context, r Result) (Result, error) {
	for _, companion := range r.companions.wanted {
		r.companions.known = append(slices.Clip(r.companions.known), companion.GetName())
		_, err := e.Client.Create(ctx, secrets(), companion, cluster.WriteOptions{Manager: companionManager})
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
		if err := e.Client.Delete(ctx, secrets(), r.Ref.Namespace, name, nil, false); err != nil && !apierrors.IsNotFound(err) {
			e.Announce(r.Ref, fmt.Sprintf("Secret %s holds earlier values and is no longer needed, but stays: %v", name, err))
		}
	}
}

// tidyCompanions follows a commit. After a revert it also looks for companions that an interrupted run left behind.
func (e Engine) tidyCompanions(ctx context.Context, r Result) {
	if r.Outcome == Unconfirmed || r.Ref.Namespace == "" {
		return
	}
	var strays []string
	if r.Err == nil && slices.ContainsFunc(r.Steps, func(step *planner.Step) bool { return step.Reverts }) && r.mayHaveStrays() {
		r, strays = e.findStrays(ctx, r)
	}
	e.dropCompanions(ctx, r, slices.Concat(r.companions.known, strays))
}

// mayHaveStrays spares the revert of an ordinary patch a request.
func (r Result) mayHaveStrays() bool {
	return r.Ref.IsSecret() || r.After.Home.Beside || len(r.companions.known) > 0 || len(credential.In(r.After.Content)) > 0
}

func namesCompanion(target *unstructured.Unstructured, companion string) bool {
	return slices.ContainsFunc(undo.Stored(target), func(text string) bool { return strings.Contains(text, companion) })
}

// findStrays finds none without the permission to list. It spares a companion whose write could still land.
// The result has a read from after the list, which tells the companions that are in use.
func (e Engine) findStrays(ctx context.Context, r Result) (Result, []string) {
	isOurs := func(companion *unstructured.Unstructured) bool { return isCompanionOf(r.Live, companion) }
	found, err := e.Client.ListMetadata(ctx, secrets(), r.Ref.Namespace, marks.TargetLabel+"="+string(r.Live.GetUID()), isOurs)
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
