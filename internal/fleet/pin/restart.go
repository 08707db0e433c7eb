package pin

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// Restart is what a pin of a ConfigMap was asked to roll. Its revert rolls the same, as that of a plain patch does.
type Restart struct {
	Readers bool     `json:"readers,omitempty"`
	Named   []string `json:"named,omitempty"`
}

func speaksOfRestart(s manifest.Settings) bool { return s.Restart != nil || len(s.RestartNamed) > 0 }

// NoteRestart gives a wanted policy the restart that the settings ask for. If they say nothing, that of the object's earlier version goes on.
func (ps *Pins) NoteRestart(p *Policy, live *unstructured.Unstructured, settings manifest.Settings) {
	wanted := Restart{Readers: settings.Restart != nil && *settings.Restart, Named: settings.RestartNamed}
	if !speaksOfRestart(settings) {
		was := ps.holding(live, p.Mark.Identity())
		if was == nil {
			return
		}
		wanted = was.Restart
	}
	if !ps.trustsMarks && (wanted.Readers != p.Restart.Readers || !slices.Equal(wanted.Named, p.Restart.Named)) {
		p.Restart, p.isEdited = wanted, p.isEdited || p.exists
	}
}

// WithRestarts adds to the settings of a revert what the pins that it ends have noted, unless they speak of restarts themselves.
func (ps *Pins) WithRestarts(settings manifest.Settings, subject planner.Subject, live *unstructured.Unstructured) manifest.Settings {
	if speaksOfRestart(settings) {
		return settings
	}
	for _, mark := range marks.PinsOn(live) {
		if p := ps.behind(mark, object.RefOf(live)); p != nil && standsFor(subject, mark) {
			if settings.RestartNamed = with(settings.RestartNamed, p.Restart.Named...); p.Restart.Readers {
				settings.Restart = new(true)
			}
		}
	}
	return settings
}
