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
	"k8s.io/apimachinery/pkg/util/sets"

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

// companions reads, creates and deletes those of one object.
type companions struct {
	engine Engine
	// known lists those that were read or created, which are the only ones to delete without a second look.
	known []string
	// wanted lists those that the write needs.
	wanted []*unstructured.Unstructured
	// areUnchecked is set when the user may not read or create one, and the engine may do without.
	areUnchecked bool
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
func isOrphanOf(target *planner.Snapshot, companion *unstructured.Unstructured, whole *undo.Record) bool {
	if !marks.IsCompanion(companion) || len(companion.GetOwnerReferences()) > 0 {
		return false
	}
	if whole.Object != "" {
		return whole.Object == target.Ref.String()
	}
	// Formats 1 and 2 do not name their object. A value that the patch has set, and that the target has, shows it as well.
	return slices.ContainsFunc(whole.Fields, func(f undo.Field) bool {
		return f.Path.Parent() == fields.At("data") && f.After.Present && f.After.Equal(f.In(target.Before.Content))
	})
}

// read gives a snapshot's records the values that are in companions. One whose companion is gone, or is not the target's, stays without them.
func (c *companions) read(ctx context.Context, target *planner.Snapshot) (anyGone bool, err error) {
	target.Unreadable = map[string]error{}
	for _, record := range target.Before.WithCompanions() {
		if !strings.HasPrefix(record.Companion, marks.CompanionPrefix) || strings.ContainsAny(record.Companion, "/%") || target.Ref.Namespace == "" {
			continue
		}
		switch companion, err := c.engine.Client.Get(ctx, secrets(), target.Ref.Namespace, record.Companion); {
		case apierrors.IsNotFound(err):
			anyGone = true
		case apierrors.IsForbidden(err):
			target.Unreadable[record.Manager] = fmt.Errorf("read the undo record of %s: %w", record.Name, err)
		case err != nil:
			return false, err
		default:
			c.fill(target, record, companion)
		}
	}
	return anyGone, nil
}

func (c *companions) fill(target *planner.Snapshot, record *undo.Record, companion *unstructured.Unstructured) {
	whole, err := undo.Decode(recordIn(companion), record.Manager)
	switch isOwned := isCompanionOf(target.Live, companion); {
	case err == nil && (isOwned || isOrphanOf(target, companion, whole)):
		target.Before, c.known = target.Before.Fill(record, whole), append(c.known, record.Companion)
	case isOwned:
		target.Unreadable[record.Manager] = problem.New(problem.Failed,
			"the undo record in Secret %s %w; to give up the earlier values instead, delete that Secret", record.Companion, err)
	}
}

func recordIn(companion *unstructured.Unstructured) string {
	encoded, _, _ := unstructured.NestedString(companion.Object, "data", companionKey)
	// What is not base64 is no record either, and decoding the record says so.
	text, _ := base64.StdEncoding.DecodeString(encoded)
	return string(text)
}

// plan names a new companion for each record that changes, and makes sure that it can be created.
func (c *companions) plan(ctx context.Context, plan *planner.Plan) error {
	for manager, err := range plan.Unreadable {
		if plan.After.HasSameRecord(plan.Before, manager) {
			continue
		}
		if !c.engine.MayPredict || !cluster.IsSecretDenied(err) {
			return err
		}
		c.areUnchecked = true
		noteUnreadable(plan.Steps, manager, err)
	}
	for _, record := range plan.After.Records {
		why := whyCompanion(*plan, record)
		if why == "" {
			continue
		}
		if plan.Ref.Namespace == "" {
			return problem.New(problem.Invalid, "%s, and an object with no namespace can have no Secret for them; %s", why, offerNoUndo)
		}
		text := record.WithValues()
		if len(text) > undo.MaxRecordSize {
			return problem.New(problem.Invalid, "the undo record does not fit in a Secret; %s", offerNoUndo)
		}
		companion := newCompanion(plan.Live, text)
		c.engine.Secrets.Learn(companion.Object)
		_, err := c.engine.Client.Create(ctx, secrets(), companion, cluster.WriteOptions{Manager: companionManager, DryRun: true})
		if c.engine.MayPredict && cluster.IsWriteDenied(err) {
			c.areUnchecked = true
		} else if err != nil {
			return problem.New(problem.ClassOf(classify(err)),
				"%s, and the Secret for them cannot be created: %w; allow that, or %s", why, err, offerNoUndo)
		}
		named := *record
		named.Companion = companion.GetName()
		plan.After, c.wanted = plan.After.With(record.Manager, &named), append(c.wanted, companion)
	}
	return nil
}

// noteUnreadable tells what a plan cannot show of an edited patch whose companion may not be read.
// A step that shows no change at all may still restore values, so it gets the error.
func noteUnreadable(steps []*planner.Step, manager string, err error) {
	for _, step := range steps {
		switch {
		case step.Identity.Manager != manager || !step.Changed:
		case len(step.Changes) == 0:
			step.Err = err
		default:
			step.Notes = append(step.Notes, "any field that the patch no longer sets gets its earlier value back, which is not shown: it is in a Secret that you may not read")
		}
	}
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
	case record.Companion != "", changes && (plan.After.StoresCredential(record, plan.Before) || plan.RecordsCredentialValue(record)),
		changes && slices.ContainsFunc(plan.Before.Records, func(other *undo.Record) bool {
			return record.ReachesCredentialOf(other)
		}),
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
	companion.SetName(marks.CompanionPrefix + string(target.GetUID()) + "-" + rand.String(8))
	companion.SetLabels(map[string]string{marks.TargetLabel: string(target.GetUID()), baseLabel: target.GetResourceVersion()})
	companion.SetOwnerReferences(ownedBy(target))
	return companion
}

func (c *companions) create(ctx context.Context) error {
	for _, companion := range c.wanted {
		c.known = append(slices.Clip(c.known), companion.GetName())
		_, err := c.engine.Client.Create(ctx, secrets(), companion, cluster.WriteOptions{Manager: companionManager})
		// The name is random, so one that exists is from an attempt whose answer was lost.
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	c.wanted = nil
	return nil
}

// drop deletes those of some companions that the object no longer names. One that stays goes with the target, or the next revert.
func (c *companions) drop(ctx context.Context, target *unstructured.Unstructured, names []string) {
	for _, name := range sets.List(sets.New(names...)) {
		if namesCompanion(target, name) {
			continue
		}
		if err := c.engine.Client.Delete(ctx, secrets(), target.GetNamespace(), name, nil, false); err != nil && !apierrors.IsNotFound(err) {
			c.engine.Announce(object.RefOf(target), fmt.Sprintf("Secret %s holds earlier values and is no longer needed, but stays: %v", name, err))
		}
	}
}

// tidyCompanions follows a commit. After a revert it also looks for companions that an interrupted run left behind.
func (s *session) tidyCompanions(ctx context.Context) {
	if s.Outcome == Unconfirmed || s.Ref.Namespace == "" {
		return
	}
	latest, names := s.Latest, s.companions.known
	hasReverted := s.Err == nil && slices.ContainsFunc(s.Steps, func(step *planner.Step) bool { return step.Reverts })
	// The revert of an ordinary patch is spared the request.
	if hasReverted && (s.Ref.IsSecret() || s.After.Home.Beside || len(names) > 0 || len(credential.In(s.After.Content)) > 0) {
		if fresh, strays := s.companions.findStrays(ctx, &s.Result); fresh != nil {
			latest, names = fresh, slices.Concat(names, strays)
		}
	}
	s.companions.drop(ctx, latest, names)
}

// findStrays finds none without the permission to list. It spares a companion whose write could still land.
// With any, it returns a read of the target from after the list, which tells the companions that are in use.
func (c *companions) findStrays(ctx context.Context, target *Result) (fresh *unstructured.Unstructured, strays []string) {
	isOurs := func(companion *unstructured.Unstructured) bool { return isCompanionOf(target.Live, companion) }
	found, err := c.engine.Client.ListMetadata(ctx, secrets(), target.Ref.Namespace, marks.TargetLabel+"="+string(target.Live.GetUID()), isOurs)
	if err != nil || len(found) == 0 {
		return nil, nil
	}
	if fresh, err = c.engine.reread(ctx, target); err != nil {
		return nil, nil
	}
	for _, companion := range found {
		if companion.GetLabels()[baseLabel] != fresh.GetResourceVersion() {
			strays = append(strays, companion.GetName())
		}
	}
	return fresh, strays
}

func namesCompanion(target *unstructured.Unstructured, companion string) bool {
	return slices.ContainsFunc(undo.Stored(target), func(text string) bool { return strings.Contains(text, companion) })
}
