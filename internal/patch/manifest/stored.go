package manifest

import (
	"encoding/json"

	"kpatch.io/kpatch/internal/kube/fields"
)

// maxStoredBytes keeps the copy of a patch from crowding the earlier values out of its undo record.
const maxStoredBytes = 8 << 10

// storedPatch is kept in clusters, so its keys never change.
type storedPatch struct {
	Type Type            `json:"type,omitempty"`
	Body json.RawMessage `json:"body"`
}

// Stored returns the patch's content as an undo record keeps it, or nil if it is too large for that.
func (p *Patch) Stored() json.RawMessage {
	stored := fields.JSON(storedPatch{p.Type, json.RawMessage(fields.JSON(p.Body))})
	if len(stored) > maxStoredBytes {
		return nil
	}
	return json.RawMessage(stored)
}

// Restore is the reverse of Stored. Anybody who can edit an object can edit its record, so it returns nil for all but a valid patch.
func Restore(text json.RawMessage) *Patch {
	var stored storedPatch
	if json.Unmarshal(text, &stored) != nil {
		return nil
	}
	if _, err := ParseType(string(stored.Type)); err != nil && stored.Type != NativePatch {
		return nil
	}
	patches, err := Read(Input{Inline: []string{string(stored.Body)}, Type: stored.Type, Fragments: true})
	if err != nil || len(patches) != 1 {
		return nil
	}
	return patches[0]
}
