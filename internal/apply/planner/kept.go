package planner

import (
	"fmt"

	"kpatch.io/kpatch/internal/apply/undo"
)

// keptValue is how long an earlier value in a note may be. The record goes with the revert, so this is the last sight of it.
const keptValue = 4096

// keptNote names a field that a revert does not restore, says why, and gives its value from before the patch.
func keptNote(d display, kept undo.KeptField) string {
	who, before := "somebody", "; before the patch it was "+showUpTo(d.masked(kept.Path, kept.Before), keptValue)
	if len(kept.Managers) > 0 {
		who = listManagers(kept.Managers)
	}
	if len(kept.Parts) > 0 {
		before = partsBefore(d, kept)
	}
	switch {
	case kept.Why == undo.NeededByPatch:
		return fmt.Sprintf("part of %s stays: the patch of %s needs it, and reverting that one takes it out", kept.Path, who)
	case kept.Why == undo.GivenUp && !kept.Before.Present:
		return fmt.Sprintf("%s goes with the patch: %s has dropped it", kept.Path, who)
	case kept.Why == undo.GivenUp:
		return fmt.Sprintf("%s is not restored: %s has dropped it%s", kept.Path, who, before)
	case kept.Why == undo.PartlyEdited:
		return fmt.Sprintf("part of %s stays as it is: %s has edited what the patch put there%s", kept.Path, who, before)
	case len(kept.Managers) == 0:
		return fmt.Sprintf("%s stays as it is: it has changed since the patch%s", kept.Path, before)
	}
	return fmt.Sprintf("%s stays as it is: %s has set it too%s", kept.Path, who, before)
}
