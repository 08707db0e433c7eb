package report

import (
	"fmt"
	"io"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
)

// longestFieldValue is how much of a value the text of status --fields spells out. JSON has all of it.
const longestFieldValue = 200

// patchedField is a field under status --fields. A value is nil where the field is absent, or unknown names it.
type patchedField struct {
	Path     string   `json:"path"`
	Earlier  *any     `json:"earlier,omitempty"`
	Wanted   *any     `json:"wanted,omitempty"`
	Live     *any     `json:"live,omitempty"`
	Unknown  []string `json:"unknown,omitempty"`
	Managers []string `json:"managers,omitempty"`
}

func (s scrubber) patchedField(f fleet.PatchedField) patchedField {
	field := patchedField{Path: f.Path, Earlier: s.cell(f.Earlier), Wanted: s.cell(f.Wanted), Live: s.cell(f.Live), Managers: f.Managers}
	if f.EarlierUnknown {
		field.Earlier, field.Unknown = nil, append(field.Unknown, "earlier")
	}
	if f.WantedUnknown {
		field.Wanted, field.Unknown = nil, append(field.Unknown, "wanted")
	}
	return field
}

// writePatchedFields follows the table of status with a paragraph for each patch.
func (t statusTable) writePatchedFields(out io.Writer, results []*fleet.Result) {
	s := t.newScrubber()
	for _, result := range results {
		if len(result.Fields) == 0 {
			continue
		}
		fmt.Fprintf(out, "\n%s\n", view.Join(": ", t.label(result.Context, result.Ref)+", patch "+oneLine(result.Patch), oneLine(s.text(result.Reason))))
		for _, f := range result.Fields {
			live := s.show(f.Live, false)
			if len(f.Managers) > 0 {
				live += " (owned by " + oneLine(strings.Join(f.Managers, ", ")) + ")"
			}
			fmt.Fprintf(out, "  %s\n    earlier: %s\n    wanted:  %s\n    live:    %s\n", oneLine(f.Path),
				s.show(f.Earlier, f.EarlierUnknown), s.show(f.Wanted, f.WantedUnknown), live)
		}
	}
}

// show leaves a long value out whole, since half a secret would not be recognised and masked.
func (s scrubber) show(cell fields.Cell, unknown bool) string {
	switch {
	case unknown:
		return "not recorded"
	case !cell.Present:
		return "unset"
	}
	text, err := toJSON(*s.cell(cell), "")
	if text = strings.TrimSpace(text); err != nil || len(text) > longestFieldValue {
		return fmt.Sprintf("a value of %d bytes (-o yaml shows it)", len(text))
	}
	return escape(text)
}
