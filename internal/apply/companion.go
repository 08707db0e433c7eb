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
	"kpatch.io/kpatch/internal/object"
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

// companions is what a plan knows of its object's companions.
type companions struct {
	// known lists those that were read or created, which are the only ones to delete without a second look.
	known []string
	// wanted lists those that the write needs.
	wanted []*unstructured.Unstructured
	// unreadable says, by manager, why a companion could not be read.
	unreadable map[string]error
	// sweep asks to look for companions that an interrupted run left behind.
	sweep bool
}

// IsCompanion reports whether an object, or its metadata, is kpatch's own.
func IsCompanion(obj *unstructured.Unstructured) bool {
	return object.RefOf(obj).IsSecret() && strings.HasPrefix(obj.GetName(), companionPrefix) && obj.GetLabels()[targetLabel] != ""
}

func (p *Plan) companionPrefix() string { return companionPrefix + string(p.Live.GetUID()) + "-" }

func (p *Plan) owns(companion *unstructured.Unstructured) bool {
	return strings.HasPrefix(companion.GetName(), p.companionPrefix()) &&
		slices.ContainsFunc(companion.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == p.Live.GetUID() })
}

// readCompanions gives the records their values. One whose companion is gone, or is not the target's, stays without them.
func (p *Plan) readCompanions(ctx context.Context) error {
	p.companions.unreadable = map[string]error{}
	for _, record := range p.before.Records {
		if !strings.HasPrefix(record.Companion, p.companionPrefix()) || strings.ContainsAny(record.Companion, "/%") {
			continue
		}
		companion, err := p.Client.Get(ctx, p.Resource, p.Ref.Namespace, record.Companion)
		switch {
		case apierrors.IsNotFound(err):
			// Another run may have just replaced it.
			p.moved = true
		case apierrors.IsForbidden(err):
			p.companions.unreadable[record.Manager] = fmt.Errorf("read the undo record of %s: %w", record.Name, err)
		case err != nil:
			return err
		case p.owns(companion):
			p.fill(record, companion)
		}
	}
	return nil
}

func (p *Plan) fill(record *undo.Record, companion *unstructured.Unstructured) {
	encoded, _, _ := unstructured.NestedString(companion.Object, "data", companionKey)
	// What is not base64 is no record either, and Fill says so.
	text, _ := base64.StdEncoding.DecodeString(encoded)
	filled, err := p.before.Fill(record, string(text))
	if err != nil {
		p.companions.unreadable[record.Manager] = problem.New(problem.Failed, "%w; to give up the earlier values instead, delete that Secret", err)
		return
	}
	p.before, p.companions.known = filled, append(p.companions.known, record.Companion)
}

// planCompanions names a new companion for each record that changes, and makes sure that it can be created.
func (p *Plan) planCompanions(ctx context.Context) error {
	for manager, err := range p.companions.unreadable {
		if !p.after.HasSameRecord(p.before, manager) {
			return err
		}
	}
	for _, record := range p.after.Records {
		if !p.Ref.IsSecret() || record.NoUndo || record.ValuesMissing || p.after.HasSameRecord(p.before, record.Manager) {
			continue
		}
		text, renamed := record.WithValues(), *record
		if len(text) > undo.MaxRecordSize {
			return problem.New(problem.Invalid, "the undo record does not fit in a Secret; %s", offerNoUndo)
		}
		renamed.Companion = p.companionPrefix() + rand.String(8)
		companion := p.newCompanion(renamed.Companion, text)
		if _, err := p.Client.Create(ctx, p.Resource, companion, cluster.WriteOptions{Manager: companionManager, DryRun: true}); err != nil {
			return problem.New(problem.ClassOf(classify(err)), "cannot create the Secret that keeps the earlier values: %w; allow that, or %s", err, offerNoUndo)
		}
		p.after, p.companions.wanted = p.after.With(record.Manager, &renamed), append(p.companions.wanted, companion)
	}
	return nil
}

func (p *Plan) newCompanion(name, record string) *unstructured.Unstructured {
	companion := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": companionType,
		"data": map[string]any{companionKey: base64.StdEncoding.EncodeToString([]byte(record))},
	}}
	p.Secrets.Learn(companion.Object)
	companion.SetNamespace(p.Ref.Namespace)
	companion.SetName(name)
	companion.SetLabels(map[string]string{targetLabel: string(p.Live.GetUID()), baseLabel: p.Live.GetResourceVersion()})
	companion.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: p.Ref.Name, UID: p.Live.GetUID()}})
	return companion
}

func (p *Plan) createCompanions(ctx context.Context) error {
	for _, companion := range p.companions.wanted {
		p.companions.known = append(p.companions.known, companion.GetName())
		// The name is random, so one that exists is from an attempt whose answer was lost.
		if _, err := p.Client.Create(ctx, p.Resource, companion, cluster.WriteOptions{Manager: companionManager}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	p.companions.wanted = nil
	return nil
}

// dropCompanions deletes those that the object no longer names. One that stays goes with the target, or the next revert.
func (p *Plan) dropCompanions(ctx context.Context) {
	if p.Outcome == Unconfirmed {
		return
	}
	if p.companions.sweep && p.Err == nil {
		p.findStrays(ctx)
	}
	slices.Sort(p.companions.known)
	for _, name := range slices.Compact(p.companions.known) {
		if p.names(name) {
			continue
		}
		if err := p.Client.Delete(ctx, p.Resource, p.Ref.Namespace, name, nil, false); err != nil && !apierrors.IsNotFound(err) {
			p.Announce(p.Ref, fmt.Sprintf("Secret %s holds earlier values and is no longer needed, but stays: %v", name, err))
		}
	}
	p.companions.known = nil
}

func (p *Plan) names(companion string) bool {
	for key, text := range p.Latest.GetAnnotations() {
		if strings.HasPrefix(key, object.UndoPrefix) && strings.Contains(text, companion) {
			return true
		}
	}
	return false
}

// findStrays needs the permission to list, and does without. It spares a companion whose write could still land.
func (p *Plan) findStrays(ctx context.Context) {
	found, err := p.Client.ListMetadata(ctx, p.Resource, p.Ref.Namespace, targetLabel+"="+string(p.Live.GetUID()), p.owns)
	if err != nil || len(found) == 0 || p.reread(ctx) != nil {
		return
	}
	for _, companion := range found {
		if companion.GetLabels()[baseLabel] != p.Latest.GetResourceVersion() {
			p.companions.known = append(p.companions.known, companion.GetName())
		}
	}
}
