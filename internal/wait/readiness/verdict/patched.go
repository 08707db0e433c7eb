package verdict

import (
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
)

// Recorded is what the undo records say of the patches that a run applies. It lets a rerun judge them as the first run did.
type Recorded struct {
	// At is when the last of the patches was written, in whole seconds.
	At time.Time
	// Unpatched returns the object as it would be without them. That takes some work, so it is called only when it matters.
	Unpatched func() *unstructured.Unstructured
}

// PatchChanges reports whether a part of the object differs because of the run's patches, whichever run wrote them.
func (s Subject) PatchChanges(part func(*unstructured.Unstructured) any) bool {
	if s.Before != nil && s.Written != nil && !reflect.DeepEqual(part(s.Before), part(s.Written)) {
		return true
	}
	return s.Recorded.Unpatched != nil && !reflect.DeepEqual(part(s.Recorded.Unpatched()), part(s.First))
}

// PodTemplateOf returns the metadata and spec that an object gives its pods, or nil. A Pod is its own template.
func PodTemplateOf(obj *unstructured.Unstructured) view.Map {
	whole := view.Of(obj)
	for _, template := range []view.Map{whole.Child("spec", "template"), whole.Child("spec", "jobTemplate", "spec", "template"), whole} {
		if template.Has("spec", "containers") {
			return template
		}
	}
	return nil
}
