package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/problem"
)

// A record keeps the text of its patch, and of the version before, for revert --to-previous. That is only a detail,
// so it gives way wherever it would show a credential, outgrow the change, or stand in the way of the write.

const (
	// freeText is how many bytes a kept text may have beyond the size of the change that its patch makes.
	freeText = 8 << 10
	// An object's kept texts may take one part in keptShare of the room that its annotations have left.
	// Less than fewKept bytes are not worth measuring that room for.
	keptShare = 4
	fewKept   = 1 << 10
)

// The reasons why a text is not kept.
const (
	outgrowsChange = "it is much larger than its change"
	holdsSecret    = "it holds a credential"
	lacksRoom      = "there is no room for it"
	lacksCompanion = "it holds a credential, and no Secret can be created for it"
)

// storeRecords completes the records that the plan writes, and makes sure that they can be stored.
func (s *session) storeRecords(ctx context.Context) error {
	written := writtenVersions(s.Plan)
	completeHistories(&s.Plan, written)
	if crowding := crowdingTexts(s.Plan); len(crowding) > 0 {
		dropTexts(&s.Plan, slices.DeleteFunc(crowding, func(manager string) bool { return !slices.Contains(written, manager) }), lacksRoom)
	}
	plan := s.Plan
	store := func() error {
		s.Plan, s.companions.wanted = plan.Clone(), nil
		if err := s.companions.plan(ctx, &s.Plan); err != nil {
			return err
		}
		return checkSize(s.Plan)
	}
	err := store()
	for _, managers := range [][]string{written, withoutCompanion(plan.After.Records)} {
		if (apierrors.IsForbidden(err) || problem.ClassOf(err) == problem.Invalid) && dropTexts(&plan, managers, lacksRoom) {
			err = store()
		}
	}
	return err
}

// writtenVersions lists the managers of the user's patches that the plan gives a new record.
func writtenVersions(plan planner.Plan) (managers []string) {
	for _, step := range plan.Steps {
		record := plan.After.Record(step.Identity.Manager)
		if signatureOf(step) != nil && record != nil && !slices.ContainsFunc(plan.Before.Records, record.SameRun) {
			managers = append(managers, record.Manager)
		}
	}
	return managers
}

// signatureOf is nil unless the step applies a patch of the user's.
func signatureOf(step *planner.Step) *planner.Signature {
	if patch, hasText := step.Subject.(*planner.Patch); hasText && !step.Reverts {
		return patch.Signature
	}
	return nil
}

func withoutCompanion(records undo.Records) (managers []string) {
	for _, record := range records {
		if record.Companion == "" {
			managers = append(managers, record.Manager)
		}
	}
	return managers
}

// completeHistories gives the new records their author, and leaves no credential in a text that would stand on the object.
func completeHistories(plan *planner.Plan, written []string) {
	moved := credential.Moved(plan.Before.Content, plan.After.Content)
	for _, step := range plan.Steps {
		if signatureOf(step) != nil && slices.Contains(written, step.Identity.Manager) {
			completeHistory(plan, step, moved)
		}
	}
	if len(moved) == 0 {
		return
	}
	for _, record := range plan.After.Records {
		previous := record.History.Previous
		if record.Companion == "" && previous != nil && len(previous.Holding(moved...).Credentials) > 0 && whyCompanion(*plan, record) == "" {
			dropTexts(plan, []string{record.Manager}, holdsSecret)
		}
	}
}

// completeHistory takes the values that the write replaces by references to Secrets, which are credentials from now on.
func completeHistory(plan *planner.Plan, step *planner.Step, moved []string) {
	record := new(*plan.After.Record(step.Identity.Manager))
	h := &record.History
	h.AppliedBy, h.Content = signatureOf(step).AppliedBy(), h.Holding(record.Credentials()...)
	if h.Previous != nil {
		*h = h.WithPrevious(h.Previous.Holding(moved...))
	}
	plan.After = plan.After.With(record.Manager, record)
	switch {
	case len(h.Text) > freeText && len(h.Text) > freeText+record.ChangeSize():
		h.Content, step.Notes = undo.Content{}, append(step.Notes, textNote(outgrowsChange))
	case len(h.Credentials) > 0 && whyCompanion(*plan, record) == "":
		h.Content, step.Notes = undo.Content{}, append(step.Notes, textNote(holdsSecret))
	}
	// A version with a credential has had a companion, or has only now turned out to need one. Naming any calls for a new one.
	if h.Previous != nil && len(h.Previous.Credentials) > 0 && whyCompanion(*plan, record) == "" {
		record.Companion = companionToCome
	}
	// No hash of what a companion has held may stand on the object.
	if earlier := plan.Before.Record(record.Manager); h.Undone != nil && earlier != nil && earlier.Companion != "" && whyCompanion(*plan, record) == "" {
		h.Undone = new(*h.Undone)
		h.Undone.Digest = ""
	}
	plan.After = plan.After.With(record.Manager, record)
}

// companionToCome stands for the name of a companion that a record needs only for its previous version, until companions.plan chooses one.
const companionToCome = "to come"

// crowdingTexts lists the managers whose texts would stand on the object, if those take more than their share of its annotations.
func crowdingTexts(plan planner.Plan) []string {
	kept := 0
	for _, record := range plan.After.Records {
		kept += record.History.KeptSize()
	}
	if kept < fewKept {
		return nil
	}
	state := plan.After
	for _, record := range plan.After.Records {
		if record.Companion != "" || whyCompanion(plan, record) != "" {
			kept, state = kept-record.History.KeptSize(), state.With(record.Manager, nil)
		}
	}
	content, _ := state.Render(plan.Before)
	if kept < fewKept || kept <= (annotationsLimit-annotationsSize(content, ""))/keptShare {
		return nil
	}
	return withoutCompanion(state.Records)
}

// dropTexts takes the texts out of some managers' records, says so, and reports whether there were any.
func dropTexts(plan *planner.Plan, managers []string, why string) (dropped bool) {
	*plan = plan.Clone()
	for _, record := range plan.After.Records {
		if record.History.KeptSize() == 0 || !slices.Contains(managers, record.Manager) {
			continue
		}
		bare, note := *record, textNote(why)
		bare.History = record.History.WithoutContent()
		if record.Companion == companionToCome {
			bare.Companion, bare.History.Content, note = "", record.History.Content, previousNote+lacksCompanion
		} else if record.History.KeptSize() > len(record.History.Text) {
			note = previousNote + why
		}
		at := slices.IndexFunc(plan.Steps, func(step *planner.Step) bool { return step.Identity.Manager == record.Manager })
		if at < 0 {
			at, note = 0, "the patch "+record.Name+": "+note
		}
		plan.Steps[at].Notes = append(slices.Clip(plan.Steps[at].Notes), note)
		plan.After, dropped = plan.After.With(record.Manager, &bare), true
	}
	return dropped
}

const previousNote = "its previous version is not kept for revert --to-previous: "

func textNote(why string) string {
	return "its text is not kept, so revert --to-previous cannot return to it after an edit: " + why
}
