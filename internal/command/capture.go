package command

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/capture"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/between"
	"kpatch.io/kpatch/internal/problem"
)

// CaptureOptions are the arguments and flags of capture. The files of Input are the manifests to compare with Base.
type CaptureOptions struct {
	Input
	// Base holds the files of --base.
	Base []string
	// Managers holds globs for the writers whose edits are wanted. With none, those are kubectl's commands for hand edits.
	Managers []string
	// OutputDir is empty for stdout.
	OutputDir string
}

// A captured is what has been found on one object.
type captured struct {
	object.Ref
	between.Result
	// notes go to stderr, and above the patch for whoever reads it later.
	notes []string
	err   error
}

// Capture turns the edits of live objects, or the differences from some manifests, into patches. It writes to no cluster.
func Capture(ctx context.Context, env fleet.Env, o CaptureOptions) fleet.Outcome {
	switch {
	case o.hasPatches() && len(o.Base) == 0:
		return invalid("-f gives the manifests to compare with --base; pass --base FILE too, or leave -f out to capture hand edits")
	case o.hasPatches() && len(o.Managers) > 0:
		return invalid("--manager chooses among the writers of a cluster, and two files have none; leave it or -f out")
	case slices.Contains(o.Base, "-") && slices.Contains(o.Patches.Files, "-"):
		return invalid("stdin can be read only once; give --base or -f as a file")
	}
	search := o.handEdits
	if len(o.Base) > 0 {
		search = o.differences
	}
	found, outcome := search(ctx, env)
	for _, c := range found {
		// A note names fields, and an entry of a set is named by its value.
		for i, note := range c.notes {
			c.notes[i] = env.Secrets.Redact(note)
		}
		if c.err != nil || len(c.notes) > 0 {
			outcome.Results = append(outcome.Results, &fleet.Result{Ref: c.Ref, Notes: c.notes, Err: fleet.ExplainStop(ctx, c.err)})
		}
	}
	found = slices.DeleteFunc(found, func(c captured) bool { return c.Text == "" })
	switch {
	case outcome.Class() != problem.None:
	case len(found) == 0:
		outcome.Results = append(outcome.Results, &fleet.Result{Notes: []string{"found nothing to capture"}})
	case o.OutputDir != "":
		outcome.Rendered, outcome.Err = writeFiles(o.OutputDir, found)
	default:
		for _, c := range found {
			outcome.Rendered += "---\n" + c.document()
		}
	}
	return outcome
}

func (o CaptureOptions) isEditor(owner fields.Owner) bool {
	if len(o.Managers) == 0 {
		return undo.IsHandEditor(owner)
	}
	// A star has to match a slash too, as in Go-http-client/2.0.
	withoutSlashes := strings.NewReplacer("/", "\x00").Replace
	return !object.IsGenerated(owner.Manager) && slices.ContainsFunc(o.Managers, func(glob string) bool {
		matches, _ := path.Match(withoutSlashes(glob), withoutSlashes(owner.Manager))
		return matches
	})
}

// handEdits finds the edits of the targets, or with none those of every object in the namespace.
func (o CaptureOptions) handEdits(ctx context.Context, env fleet.Env) ([]captured, fleet.Outcome) {
	o.BareTypes = true
	job, err := o.read(ctx, env)
	if err != nil {
		return nil, fleet.Outcome{Err: err}
	}
	loaded, matches, err := fleet.Load(ctx, env, job, func(metadata *unstructured.Unstructured) bool {
		// A removal leaves no manager's name, so any object with last-applied may have one.
		return capture.HasWriter(metadata, o.isEditor) || len(o.Managers) == 0 && metadata.GetAnnotations()[object.LastApplied] != ""
	})
	if err != nil {
		return nil, fleet.Outcome{Err: err}
	}
	var found []captured
	for _, live := range loaded {
		found = append(found, captureLive(env, live, func() capture.Edits { return capture.ByEditors(live.Live, o.isEditor) }))
	}
	outcome := fleet.Outcome{Results: unmatched(env, matches)}
	if slices.ContainsFunc(matches, func(m find.Match) bool { return m.Query.Lists() }) {
		outcome.Results = append(outcome.Results, &fleet.Result{Notes: []string{"a removal shows only on an object from client-side kubectl apply; " + offerBase}})
	}
	return found, outcome
}

const offerBase = "for the others, compare with their manifests, as in: helm get manifest RELEASE | kpatch capture --base -"

// captureLive makes the patch for one object of a cluster. One that was only listed, and cannot be captured, does not stop the others.
func captureLive(env fleet.Env, live fleet.Loaded, findEdits func() capture.Edits) captured {
	c := captured{Ref: live.Ref, err: live.Err}
	if c.err == nil {
		edits := findEdits()
		c = capturePatch(env, between.Input{
			Ref: live.Ref, Schema: live.Schema, Before: edits.Before, After: edits.After, Unknown: edits.Unknown, Live: live.Content, IsDone: true,
		})
		c.notes = append(c.notes, editNotes(edits, c.Text != "" || !live.Query.Lists())...)
	}
	if c.err != nil && live.Query.Lists() {
		env.Observer.Warn(fleet.Warning{Ref: live.Ref, Text: "left out: " + c.err.Error()})
		c.err = nil
	}
	return c
}

// capturePatch makes a patch that will take its fields again after their owner has taken them back.
func capturePatch(env fleet.Env, in between.Input) captured {
	env.Secrets.LearnFrom(in.Ref, in.Before)
	env.Secrets.LearnFrom(in.Ref, in.After)
	in.HidesSecrets, in.Settings = env.Secrets != nil, map[string]any{forceAnnotation: true}
	c := captured{Ref: in.Ref}
	if c.Result, c.err = between.Patch(in); len(c.LeftOut) > 0 {
		c.notes = append(c.notes, "left out as secret: "+listFields(c.LeftOut)+"; pass --show-secrets to capture that too")
	}
	return c
}

const forceAnnotation = "kpatch.io/force"

// editNotes says what cannot be known of an object's edits. isWanted is false for an object that was only listed, and has none.
func editNotes(edits capture.Edits, isWanted bool) (notes []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(!edits.HasManifest && isWanted, "has no last-applied from its owner, so no removal shows, and a revert will leave the edits; --base compares with its manifest")
	add(len(edits.Unknown) > 0, "set whole, as the earlier value is not known: %s", listFields(edits.Unknown))
	add(len(edits.Removed) > 0, "the cluster does not say who removed %s; check that it was meant", listFields(edits.Removed))
	add(edits.IsPinned && isWanted, "is pinned, and a pin owns no field: no removal is captured, and an edit that the pin already holds shows again")
	add(len(edits.Overridden) > 0, "the edit changes what the patch %s sets; consider editing that one instead", strings.Join(edits.Overridden, ", "))
	add(len(edits.Passed) > 0, "left out, as written by %s: %s; --manager takes a writer in",
		strings.Join(edits.Passed.Within("").Managers(), ", "), listFields(edits.Passed.Paths()))
	for _, owner := range edits.Elsewhere {
		version := owner.APIVersion
		add(true, "%s has edited it as %s, where fields have other names; capture it in that version, as TYPE.%s/NAME",
			owner.Manager, version, strings.Trim(path.Base(version)+"."+path.Dir(version), "."))
	}
	return notes
}

// listedFields is how many fields a note names.
const listedFields = 5

func listFields(paths []fields.Path) string {
	var names []string
	for _, field := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		names = append(names, field.String())
	}
	if more := len(names) - listedFields; more > 0 {
		names = append(names[:listedFields], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
