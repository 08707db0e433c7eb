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
	// IsForProgram is set under -o, where each result has to be about an object.
	IsForProgram bool
}

// A captured is what has been found on one object.
type captured struct {
	object.Ref
	between.Result
	// context is set under --contexts.
	context string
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
	case o.hasPatches() && len(env.Stages) > 0:
		return invalid("--base with -f compares two files, and reads no cluster; leave --contexts out")
	case slices.Contains(o.Base, "-") && slices.Contains(o.Patches.Files, "-"):
		return invalid("stdin can be read only once; give --base or -f as a file")
	}
	search := o.handEdits
	if len(o.Base) > 0 {
		search = o.differences
	}
	found, outcome := search(ctx, env)
	var patches []captured
	for _, c := range found {
		// A note names fields, and an entry of a set is named by its value.
		for i, note := range c.notes {
			c.notes[i] = env.Secrets.Redact(note)
		}
		result := &fleet.Result{Ref: c.Ref, Context: c.context, Notes: c.notes, Err: fleet.ExplainStop(ctx, c.err)}
		if c.Text != "" {
			patches, result.Captured = append(patches, c), c.document()
			if o.OutputDir != "" {
				result.Source.File = c.pathIn(o.OutputDir)
			}
		}
		if c.Text != "" || c.err != nil || len(c.notes) > 0 {
			outcome.Results = append(outcome.Results, result)
		}
	}
	switch {
	case outcome.Class() != problem.None:
	case len(patches) == 0:
		outcome.Results = append(outcome.Results, &fleet.Result{Notes: []string{"found nothing to capture"}})
	case o.OutputDir != "":
		outcome.Rendered, outcome.Err = writeFiles(o.OutputDir, patches)
	default:
		for _, c := range patches {
			outcome.Rendered += "---\n" + c.document()
		}
	}
	if o.IsForProgram {
		outcome.Results = slices.DeleteFunc(outcome.Results, func(result *fleet.Result) bool { return result.Ref == object.Ref{} && result.Err == nil })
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
	mayHaveEdits := func(metadata *unstructured.Unstructured) bool {
		// A removal leaves no manager's name, so any object with last-applied may have one.
		mayNeedNote := metadata.GetAnnotations()[object.LastApplied] != "" || capture.HasWriter(metadata, capture.IsRoutineCommand)
		return capture.HasWriter(metadata, o.isEditor) || len(o.Managers) == 0 && mayNeedNote
	}
	found, outcome := searchClusters(ctx, env, job, mayHaveEdits, func(live fleet.Loaded) capture.Edits { return capture.ByEditors(live.Live, o.isEditor) })
	if outcome.Class() == problem.None && (len(job.Queries) == 0 || slices.ContainsFunc(job.Queries, (*find.Query).Lists)) {
		outcome.Results = append(outcome.Results, &fleet.Result{Notes: []string{"a removal shows only on an object from client-side kubectl apply; " + offerBase}})
	}
	return found, outcome
}

const offerBase = "for the others, compare with their manifests, as in: helm get manifest RELEASE | kpatch capture --base -"

// capturePatch makes a patch that will take its fields again after their owner has taken them back.
// One from a context of --contexts is limited to that context.
func capturePatch(env fleet.Env, context string, in between.Input) captured {
	env.Secrets.LearnFrom(in.Ref, in.Before)
	env.Secrets.LearnFrom(in.Ref, in.After)
	in.HidesSecrets, in.Settings = env.Secrets != nil, map[string]any{forceAnnotation: true}
	if context != "" {
		in.Settings["kpatch.io/contexts"] = context
	}
	c := captured{Ref: in.Ref, context: context}
	if c.Result, c.err = between.Patch(in); len(c.LeftOut) > 0 {
		c.notes = append(c.notes, "left out as secret: "+listFields(c.LeftOut)+"; pass --show-secrets to capture that too")
	}
	if len(c.Replaced) > 0 {
		c.notes = append(c.notes, replacedNote(c.Replaced))
	}
	return c
}

func replacedNote(lists []fields.Path) string {
	return "set whole, as no merge gives that result, so an entry that is added later is dropped: " + listFields(lists)
}

const forceAnnotation = "kpatch.io/force"

// editNotes says what cannot be known of an object's edits. isWanted is false for an object that was only listed, and has none.
func editNotes(edits capture.Edits, isWanted bool) (notes []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(!edits.HasManifest && isWanted, "has no last-applied from its owner, so no removal shows; --base compares with its manifest")
	add(len(edits.Unknown) > 0, "set whole, as the earlier value is not known: %s", listFields(edits.Unknown))
	add(len(edits.Removed) > 0, "the cluster does not say who removed %s; check that it was meant", listFields(edits.Removed))
	add(len(edits.Unexplained) > 0, "left out, as nothing shows that a hand edit removed it: %s; to capture that too: kubectl apply view-last-applied TYPE/NAME | kpatch capture --base -",
		listFields(edits.Unexplained))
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
