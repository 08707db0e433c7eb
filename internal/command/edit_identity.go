package command

import (
	"errors"
	"os"
	"slices"
	"strconv"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file decides which patch an edit goes into. The edits of one object add up in one patch, so that they neither pile up
// nor show each other as drifted. One that is saved, pinned or without undo is a patch of its own.

// editName is the name of the patch for the edits that have no file and no name.
const editName = "edit"

func (e *editing) chooseIdentity() (identity object.Identity, err error) {
	flags := e.Apply.Flags
	if e.Save != "" {
		if identity, err = identityOfNewFile(e.Save); err != nil {
			return identity, err
		}
	}
	if flags.Name != "" {
		identity = object.Named(flags.Name)
	}
	if identity.Manager != "" {
		return identity, canContinue(e.opened, identity)
	}
	standsAlone := flags.Pin != nil && *flags.Pin || flags.NoUndo != nil && *flags.NoUndo
	identity = object.Named(editName)
	for number := 2; ; number++ {
		record := e.opened.Record(managerIn(e.opened, identity))
		if canContinue(e.opened, identity) == nil && (record == nil || !standsAlone && record.Source.File == "" && record.PatchSet == "") {
			return identity, nil
		}
		identity = object.Named(editName + "-" + strconv.Itoa(number))
	}
}

// identityOfNewFile makes a file for a moment, which also shows, before the user has done any work, that it can be written.
func identityOfNewFile(path string) (identity object.Identity, err error) {
	if _, err := os.Lstat(path); path == "-" || err == nil {
		return identity, problem.At(problem.Position{File: path}, problem.Invalid, "--save takes a new file, and overwrites none; give another name, or edit that file and apply it")
	}
	if err := createFile(path, "{apiVersion: v1, kind: ConfigMap}", false); err != nil {
		return identity, err
	}
	patches, err := manifest.Read(manifest.Input{Files: []string{path}})
	if err = errors.Join(err, os.Remove(path)); err != nil {
		return identity, err
	}
	return patches[0].Identity, nil
}

// managerIn returns the manager that a patch has on an object, where a name may also stand for a file's patch.
func managerIn(live fleet.Loaded, identity object.Identity) string {
	for _, carried := range live.Patches() {
		if identity.Explicit && carried.Name == identity.Name && live.Record(identity.Manager) == nil {
			return carried.Manager
		}
	}
	return identity.Manager
}

// canContinue refuses a patch whose changes so far cannot be read from the object, since its next version would drop them.
func canContinue(live fleet.Loaded, identity object.Identity) error {
	manager, reason := managerIn(live, identity), ""
	record := live.Recover(manager, live.Ref.APIVersion)
	switch {
	case slices.ContainsFunc(marks.PinsIn(live.Content), func(pin marks.Pin) bool { return marks.StandsFor(identity, pin.Identity()) }):
		reason = "is pinned"
	case live.Damage(manager) != nil || record != nil && (record.Lost || record.ValuesMissing || len(record.Irreversible()) > 0):
		reason = "has no record of its earlier values"
	case record != nil && record.APIVersion != live.Ref.APIVersion:
		reason = "was applied as " + record.APIVersion
	default:
		return nil
	}
	return problem.New(problem.Invalid, "the patch %s %s, so edit cannot add to it; give this edit another name, or change that patch's file", identity.Name, reason)
}
