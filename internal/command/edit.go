package command

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/capture"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/between"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// EditOptions are the arguments and flags of edit.
type EditOptions struct {
	Apply ApplyOptions
	// Save is the file that is to hold the patch, or empty.
	Save string
	// Editor has the user edit a file, and returns when that is done.
	Editor func(path string) error
	// IsInteractive is set when somebody is there to correct an edit that is refused.
	IsInteractive bool
}

// An editing is one run of edit.
type editing struct {
	EditOptions
	env fleet.Env
	// opened is the object as it was read for the editor, and identity that of the patch which the edit goes into.
	opened   fleet.Loaded
	identity object.Identity
	draft    *draft
	// patch is the text that was last applied, and isSaved says whether Save has it.
	patch   string
	isSaved bool
}

// Edit opens an object in the user's editor, and applies the difference as a patch.
func Edit(ctx context.Context, env fleet.Env, o EditOptions) fleet.Outcome {
	connect := env.Connect
	connected := sync.OnceValues(func() (fleet.Connection, error) { return connect("") })
	env.Connect = func(string) (fleet.Connection, error) { return connected() }
	e := &editing{EditOptions: o, env: env}
	var outcome fleet.Outcome
	if e.opened, outcome = e.load(ctx); outcome.Class() != problem.None {
		return outcome
	}
	var err error
	if e.identity, err = e.chooseIdentity(); err != nil {
		return e.failure(err)
	}
	if e.draft, err = newDraft(e.opened.Ref, contentOf(e.opened.Ref, e.opened.Content)); err != nil {
		return e.failure(err)
	}
	return e.keepWork(e.editUntilAccepted(ctx))
}

// load reads the one object that the command line names.
func (e *editing) load(ctx context.Context) (fleet.Loaded, fleet.Outcome) {
	selection := e.Apply.Selection
	selection.BareTypes = true
	queries, err := find.Queries([]*manifest.Patch{{}}, selection)
	if err != nil {
		return fleet.Loaded{}, fleet.Outcome{Err: err}
	}
	if len(queries) != 1 || queries[0].Ref.Name == "" {
		return fleet.Loaded{}, invalid("edit takes one object; name it, as in deploy/web")
	}
	loaded, matches, err := fleet.Load(ctx, e.env, fleet.Job{Queries: queries, Flags: e.Apply.Flags}, nil)
	switch {
	case err != nil:
		return fleet.Loaded{}, fleet.Outcome{Err: err}
	case errors.Is(matches[0].Err, find.ErrMissing):
		// The finder's own text offers a flag that edit lacks.
		text, _, _ := strings.Cut(matches[0].Err.Error(), ", or pass")
		matches[0].Err = problem.New(problem.NotFound, "%s", text)
	case len(loaded) > 0:
		matches[0].Err = loaded[0].Err
	}
	if m := matches[0]; m.Err != nil {
		return fleet.Loaded{}, fleet.Outcome{Results: []*fleet.Result{{Ref: m.Label(), Action: fleet.Errored, Err: m.Err}}}
	}
	return loaded[0], fleet.Outcome{}
}

// editUntilAccepted opens the editor again, as kubectl does, for as long as the user changes a text that is refused.
func (e *editing) editUntilAccepted(ctx context.Context) fleet.Outcome {
	outcome := e.unchanged()
	for {
		isChanged, err := e.draft.edit(e.Editor)
		switch {
		case err != nil || ctx.Err() != nil:
			return e.failure(errors.Join(err, context.Cause(ctx)))
		case !isChanged:
			return outcome
		}
		// The time in the editor does not count towards the timeout.
		e.env.Began = time.Now()
		outcome = e.submit(ctx)
		hasWritten := slices.ContainsFunc(outcome.Results, func(result *fleet.Result) bool { return result.Action.Changes() })
		if outcome.Class() != problem.Invalid || hasWritten || !e.IsInteractive {
			return outcome
		}
		if err := e.draft.showErrors(errorsOf(outcome)); err != nil {
			return outcome
		}
	}
}

func errorsOf(outcome fleet.Outcome) []error {
	errs := problem.Split(outcome.Err)
	for _, result := range outcome.Results {
		errs = append(errs, problem.Split(result.Err)...)
	}
	return errs
}

// submit turns the draft into a patch, and applies that.
func (e *editing) submit(ctx context.Context) fleet.Outcome {
	if err := e.dropPatch(); err != nil {
		return e.failure(err)
	}
	edited, err := e.draft.read()
	if err != nil {
		return e.failure(err)
	}
	if edited == nil {
		return e.unchanged()
	}
	e.env.Secrets.LearnFrom(e.opened.Ref, edited)
	edited = between.WithNewEntriesLast(between.Input{Ref: e.opened.Ref, Schema: e.opened.Schema, Before: e.draft.shown, After: edited})
	change, err := e.between(between.Input{Before: e.draft.shown, After: edited})
	if err != nil {
		return e.failure(err)
	}
	if change.Text == "" {
		return e.unchanged()
	}
	now, outcome := e.load(ctx)
	if outcome.Class() != problem.None {
		return outcome
	}
	patch, err := e.patchFor(change, now)
	switch {
	case err != nil:
		return e.failure(err)
	case patch.Text == "":
		// The edit takes back all that the earlier ones did.
		return e.revert(ctx)
	}
	return e.apply(ctx, patch)
}

func (e *editing) between(in between.Input) (between.Result, error) {
	in.Ref, in.Schema, in.Credentials = e.opened.Ref, e.opened.Schema, e.opened.NamedCredentials()
	return between.Patch(in)
}

// patchFor returns the next version of the patch: all that it has done so far, and the user's change.
// That change goes on top of what others have written since the editor was opened, unless it would undo any of that.
func (e *editing) patchFor(change between.Result, now fleet.Loaded) (between.Result, error) {
	live := contentOf(now.Ref, now.Content)
	theirs, theirsErr := e.between(between.Input{Before: contentOf(e.opened.Ref, e.opened.Content), After: live})
	wanted, err := change.On(live)
	if theirsErr != nil || err != nil || !theirs.HoldsIn(wanted) {
		return between.Result{}, problem.New(problem.Conflict, "conflict: somebody changed the same fields while the editor was open; edit it again to see their change")
	}
	if err := canContinue(now, e.identity); err != nil {
		return between.Result{}, err
	}
	unpatched := now.Rewind(managerIn(now, e.identity), now.Ref.APIVersion).Content
	return e.between(between.Input{Before: contentOf(now.Ref, unpatched), After: wanted, Live: live, Settings: e.annotations()})
}

// contentOf returns the part of a live object's content that a patch can change.
func contentOf(ref object.Ref, content map[string]any) map[string]any {
	obj := &unstructured.Unstructured{Object: maps.Clone(content)}
	obj.SetAPIVersion(ref.APIVersion)
	obj.SetKind(ref.Kind)
	return capture.ContentOf(obj)
}

// annotations carries the flags over into the patch, so that its file means the same without them.
// Changing a value in an editor is the consent to take its field, as it is in kubectl edit.
func (e *editing) annotations() map[string]any {
	flags, settings := e.Apply.Flags, map[string]any{forceAnnotation: true}
	for key, flag := range map[string]*bool{forceAnnotation: flags.Force, "kpatch.io/pin": flags.Pin, "kpatch.io/restart": flags.Restart} {
		if flag != nil {
			settings[key] = *flag
		}
	}
	if flags.NoUndo != nil {
		settings["kpatch.io/undo"] = !*flags.NoUndo
	}
	if flags.Reason != "" {
		settings["kpatch.io/reason"] = flags.Reason
	}
	if e.identity.Explicit {
		settings["kpatch.io/name"] = e.identity.Name
	}
	return settings
}

// apply applies the saved file itself, if there is one, so that the record is that file's.
func (e *editing) apply(ctx context.Context, patch between.Result) fleet.Outcome {
	e.patch = patch.Text
	options := e.Apply
	options.Selection, options.Patches = find.Selection{}, manifest.Input{Files: []string{"-"}, Stdin: strings.NewReader(patch.Text)}
	if e.Save != "" {
		if err := createFile(e.Save, patch.Text, patch.HasSecrets); err != nil {
			return e.failure(err)
		}
		e.isSaved, options.Patches = true, manifest.Input{Files: []string{e.Save}}
	}
	if len(patch.Replaced) > 0 {
		e.env.Observer.Warn(fleet.Warning{Ref: e.opened.Ref, Text: replacedNote(patch.Replaced)})
	}
	outcome := Apply(ctx, e.env, options)
	for _, err := range errorsOf(outcome) {
		// After an error the patch is kept in a file, and its lines are the same there.
		if placed, ok := errors.AsType[*problem.Error](err); ok && placed.At.File != "" && !e.isSaved {
			placed.At.File = e.draft.patchPath()
		}
	}
	return outcome
}

func (e *editing) revert(ctx context.Context) fleet.Outcome {
	options := RevertOptions{Input: e.Apply.Input, Rollout: e.Apply.Rollout, DryRun: e.Apply.DryRun}
	options.Flags.Name, options.Flags.Force = e.identity.Name, nil
	if !e.identity.Explicit {
		options.Flags.Name = e.identity.Manager
	}
	if options.DryRun == fleet.ClientDryRun {
		options.DryRun = fleet.ServerDryRun
	}
	return Revert(ctx, e.env, options)
}

// dropPatch forgets the patch of an earlier round, which the draft has moved on from.
func (e *editing) dropPatch() error {
	wasSaved := e.isSaved
	if e.patch, e.isSaved = "", false; wasSaved {
		return os.Remove(e.Save)
	}
	return nil
}

// keepWork removes the draft, unless the cluster may lack what the user has written. It then says where that is.
func (e *editing) keepWork(outcome fleet.Outcome) fleet.Outcome {
	isOnlyTried := e.Apply.DryRun != fleet.NoDryRun && e.patch != "" && !e.isSaved
	if !e.draft.hasWork || outcome.Class() == problem.None && !isOnlyTried {
		if err := e.draft.remove(); err != nil {
			e.env.Observer.Warn(fleet.Warning{Text: "cannot remove the edited copy: " + err.Error()})
		}
		return outcome
	}
	kept := "your edit is kept in " + e.draft.path
	if e.isSaved {
		kept += ", and its patch in " + e.Save
	} else if e.patch != "" && createFile(e.draft.patchPath(), e.patch, true) == nil {
		kept += ", and its patch, for apply -f, in " + e.draft.patchPath()
	}
	if outcome.Class() == problem.None {
		outcome.Results[0].Notes = append(outcome.Results[0].Notes, kept)
	} else {
		// As an error, it shows even under --quiet.
		outcome.Err = errors.Join(outcome.Err, problem.New(outcome.Class(), "%s", kept))
	}
	return outcome
}

func (e *editing) unchanged() fleet.Outcome {
	return fleet.Outcome{Results: []*fleet.Result{{Ref: e.opened.Ref, Action: fleet.Unchanged}}}
}

func (e *editing) failure(err error) fleet.Outcome {
	return fleet.Outcome{Results: []*fleet.Result{{Ref: e.opened.Ref, Action: fleet.Errored, Err: err}}}
}
