// Package policy compiles a patch into the CEL of a MutatingAdmissionPolicy, and reads the memory that such a policy keeps
// on an object. It knows nothing of clusters.
//
// A patch comes to slots: a field, a list entry, a few words or lines, or all that it does not name in a map or list.
// On every write the policy notes what each slot holds,
// makes its changes, and remembers the slots that differ. If something that it needs is gone, or the server would refuse the result,
// it lapses: it takes out all that it remembers, in that same write.
package policy

import (
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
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
	// Lasts is another, and false for the write that makes the pin lapse.
	Lasts string
	// Fields lists what the pin changes, for Overlap.
	Fields []string
}

// A Variable is one of a policy's.
type Variable struct{ Name, Expression string }

// A compiler walks a patch beside its sample, and finds the slots. A script spells them as mutations, and a review judges them.
type compiler struct {
	Input
	*variables
	*refusals
	kind schema.GroupKind
	// result is the sample with the patch in it.
	result map[string]any
	// memory is the table of the memory's rows.
	memory expr
	notes  notes

	slots         slots
	preconditions []check
	// quoted is what the policy spells out that comes from the sample, and not from the patch.
	quoted []any
}

// Compile returns the program for a patch, or an error with the reason why it cannot be pinned.
func Compile(in Input) (*Program, error) {
	kind, own := object.RefOf(in.Object).GroupKind(), notes{Key(in.ID)}
	r := review{in, &refusals{patch: in.Patch.At}, kind}
	if r.checkKind(); r.err() != nil {
		return nil, r.err()
	}
	expanded, err := expand.Expand(in.Input)
	if err != nil {
		return nil, err
	}
	c := &compiler{Input: in, variables: &variables{}, refusals: r.refusals, kind: kind, result: expanded.Content}
	tree := in.Patch.Tree()
	if in.Patch.Type != manifest.NativePatch {
		tree, _ = patch.Of(expanded.Fields).(*patch.Map)
		c.quoted = append(c.quoted, expanded.Fields)
	}
	c.notes, c.memory = own, c.define("memory", tableOf(own.get("")))
	if tree != nil {
		c.mapping(c.root(), tree)
	}
	r.checkCredentials(c.slots, c.result, c.quoted)
	if r.checkSlots(c.slots); r.err() != nil {
		return nil, r.err()
	}
	s := script{own, c.variables, kind, c.memory, c.slots, c.preconditions}
	program := &Program{Mutations: s.mutations(), Quiet: s.quiet(), Lasts: s.lasts(), Fields: c.slots.fields()}
	program.Variables = *c.variables
	if r.checkSize(program); r.err() != nil {
		return nil, r.err()
	}
	return program, nil
}

// variables are those of one policy.
type variables []Variable

// define adds a variable. The server evaluates it anew for each mutation that uses it.
func (v *variables) define(stem string, e expr) expr {
	name := stem + strconv.Itoa(len(*v))
	*v = append(*v, Variable{name, string(dyn(e))})
	return expr("variables." + name)
}

// require makes the pin lapse when a write fails a test.
func (c *compiler) require(fails expr, reason string) {
	c.preconditions = append(c.preconditions, check{c.define("fails", fails), reason})
}
