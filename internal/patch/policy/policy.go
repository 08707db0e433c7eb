// Package policy compiles a patch into the CEL of a MutatingAdmissionPolicy, and reads the memory that such a policy keeps
// on an object. It knows nothing of clusters.
//
// A patch comes to slots: a field, a list entry, or a few words or lines. On every write the policy notes what each slot holds,
// makes its changes, and remembers the slots that differ. If something that it needs is gone, or the server would refuse the result,
// it lapses: it takes out all that it remembers, in that same write.
package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// Input is a patch, beside a sample of the objects that it is for. The sample decides which entries and lines the patch
// changes, so that it lapses without them, and which it adds. It also gives the context for edits that CEL cannot make itself.
type Input struct {
	// ID names the memory. It must be fit for the name of an annotation, and have at most 50 characters.
	ID string
	expand.Input
}

// A Program is the part of a policy that follows from the patch.
type Program struct {
	Variables []Variable
	// Mutations are expressions for mutations of the type JSONPatch, in order.
	Mutations []string
	// Quiet is an expression for a validating policy, and false for a write that the pin has overridden. It needs no variables.
	Quiet string
	// Fields lists what the pin changes, for Overlap.
	Fields []string
}

// A Variable is one of a policy's.
type Variable struct{ Name, Expression string }

type compiler struct {
	Input
	notes
	kind schema.GroupKind
	// result is the sample with the patch in it.
	result map[string]any
	// memory is the table of the memory's rows.
	memory expr

	variables     []Variable
	slots         []slot
	preconditions []check
	refusals      []error
	// quoted is what the policy spells out that comes from the sample, and not from the patch.
	quoted []any
}

// Compile returns the program for a patch, or an error with the reason why it cannot be pinned.
func Compile(in Input) (*Program, error) {
	c := &compiler{Input: in, notes: notes{Key(in.ID)}, kind: object.RefOf(in.Object).GroupKind()}
	if c.checkKind(); len(c.refusals) > 0 {
		return nil, errors.Join(c.refusals...)
	}
	expanded, err := expand.Expand(in.Input)
	if err != nil {
		return nil, err
	}
	c.result = expanded.Content
	tree := in.Patch.Tree()
	if in.Patch.Type != manifest.NativePatch {
		tree, _ = patch.Of(expanded.Fields).(*patch.Map)
		c.quoted = append(c.quoted, expanded.Fields)
	}
	c.memory = c.define("memory", tableOf(c.get("")))
	if tree != nil {
		c.mapping(c.root(), tree)
	}
	if c.checkChange(); len(c.refusals) > 0 {
		return nil, errors.Join(c.refusals...)
	}
	program := &Program{Mutations: c.mutations(), Quiet: c.quiet(), Fields: c.fields()}
	program.Variables = c.variables
	return program, c.checkSize(program)
}

// define adds a variable. The server evaluates it anew for each mutation that uses it.
func (c *compiler) define(stem string, e expr) expr {
	name := stem + strconv.Itoa(len(c.variables))
	c.variables = append(c.variables, Variable{name, string(dyn(e))})
	return expr("variables." + name)
}

// require makes the pin lapse when a write fails a test.
func (c *compiler) require(fails expr, reason string) {
	c.preconditions = append(c.preconditions, check{c.define("fails", fails), reason})
}

// refuse takes the part of the patch that is at fault, or nil for all of it.
func (c *compiler) refuse(n patch.Node, format string, args ...any) {
	at := c.Patch.At
	if n != nil && n.At() != (problem.Position{}) {
		at = n.At()
	}
	c.refusals = append(c.refusals, problem.At(at, problem.Invalid, "cannot be pinned: "+format+"; apply it without --pin", args...))
}

// steps leads to what a slot changes. An atomic list or a string counts as a whole.
func (s slot) steps() []string {
	if s.step == "" || s.in.inAtomic && !strings.HasPrefix(s.step, fieldStep) {
		return s.in.steps
	}
	return append(slices.Clone(s.in.steps), s.step)
}

func (c *compiler) fields() []string {
	var all []string
	for _, s := range c.slots {
		// Two pins may both need a map or an entry, and change different fields of it.
		if s.kind != holderSlot && (s.kind != createdSlot || !slices.ContainsFunc(c.slots, s.encloses)) {
			all = append(all, strings.Join(each(s.steps(), func(step string) string { return escape(step, textEscapes) }), stepSeparator))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s slot) encloses(other slot) bool {
	ours, theirs := s.steps(), other.steps()
	return len(ours) < len(theirs) && slices.Equal(ours, theirs[:len(ours)])
}
