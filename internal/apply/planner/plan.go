// Package planner works out what patches, reverts and rollbacks do to one object, and whether that may be written.
// It sends no request itself: given the same snapshot and the same answers from a Server, it makes the same plan.
//
// Start at Request.Plan in request.go. A draft is a plan while it is being made, and a trial works out one patch of it.
package planner

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
)

// Plan is what an operation does to one snapshot of an object.
type Plan struct {
	Snapshot
	Steps []*Step
	// Err stops the write, and belongs to no one step.
	Err error
	// Replaces is set when a Job is deleted and created again.
	Replaces bool
	// After is the object once every step is done, and Write is how to get there.
	After undo.State
	Write Write
}

// Step is what one patch does to one object.
type Step struct {
	// Subject is what the operation gave for this step. It is nil if that gave nothing, as in a rollback.
	Subject Subject
	// Identity is the patch's own, or that of the record which its name stands for.
	Identity object.Identity
	// Reverts is set when the step takes its patch off the object.
	Reverts         bool
	Changed         bool
	Changes         []Change
	Conflicts       []Conflict
	Notes, Warnings []string
	// Consequences are warnings about what the write does to others, and so are true only of a run that gets to it.
	Consequences []string
	// Err stops the write. Shortfall does not: it says what a revert cannot restore.
	Err, Shortfall error
	// Record says what has to hold afterwards. It has its values even when the stored record leaves them out.
	Record *undo.Record
	// Before and After are the content around a step that changes it. A Secret's values are not masked.
	Before, After map[string]any
	// OneShots are the fields that the step changes, and that no record keeps.
	OneShots []undo.Field
	// Direct is set for a patch that goes straight to a subresource.
	Direct *DirectWrite
	// Pinned is set by package pin on the step of a patch that is, was or will be pinned. Unpins is set too if it goes on as a plain patch.
	// The Record of a pinned patch is never stored.
	Pinned, Unpins bool
	// Presence is what an Inspection has found.
	Presence Presence

	// patch is nil unless the run has the patch's text.
	patch *Patch
	// formerManager is set when the patch continues a record that had another manager.
	formerManager string
	// mayAct is set once the patch has passed checkIdentity.
	mayAct bool
}

// Write says how to bring the object to the state that a plan wants.
type Write struct {
	// Content is what to send, before the server's defaults and webhooks.
	Content map[string]any
	// Answer is what the server made of that content. It is nil until a dry run has passed.
	Answer *unstructured.Unstructured
	// Config is set when one server-side apply by Applier gives the wanted content and owners.
	Config  *unstructured.Unstructured
	Applier string
}

// Blocked reports whether anything stops the write.
func (p Plan) Blocked() bool {
	return p.Err != nil || slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Err != nil })
}

// Changes reports whether the plan writes to the object.
func (p Plan) Changes() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Changed })
}

// Clone returns a plan whose steps can be changed without changing this one's.
func (p Plan) Clone() Plan {
	p.Steps = slices.Clone(p.Steps)
	for i, step := range p.Steps {
		p.Steps[i] = new(*step)
	}
	return p
}

// WithEndpoints returns the plan with each patch's Endpoints in the record that it writes. Those of its earlier version stay,
// since an edit may find the Service already emptied. The caller may fill in Endpoints after planning, and call this again.
func (p Plan) WithEndpoints() Plan {
	p = p.Clone()
	for _, step := range p.Steps {
		manager := step.Identity.Manager
		patch, hasText := step.Subject.(*Patch)
		if !step.Changed || !hasText || step.Record == nil {
			continue
		}
		if p.After.Record(manager) == nil {
			step.Record = new(*step.Record)
			step.Record.Endpoints = patch.Endpoints
			continue
		}
		ports := patch.Endpoints
		if earlier := p.Before.Record(cmp.Or(step.formerManager, manager)); earlier != nil {
			ports = ports.With(earlier.Endpoints)
		}
		if len(ports) > 0 {
			stored, verified := *p.After.Record(manager), *step.Record
			stored.Endpoints, verified.Endpoints = ports, ports
			p.After, step.Record = p.After.With(manager, &stored), &verified
		}
	}
	return p
}
