package marks

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// PinPrefix starts the annotations that say which pins an object is under. Clusters store it.
const PinPrefix = "pinned.kpatch.io/"

// Pin is the annotation that puts an object under one version of a pinned patch. Clusters store these keys.
type Pin struct {
	Name    string `json:"name"`
	Manager string `json:"manager"`
	// APIVersion and Kind tell the object's own mark from one that a controller has copied there, as to a ReplicaSet.
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	PatchSet   string `json:"patchSet,omitempty"`
	// Policy names the MutatingAdmissionPolicy, and Memory the annotation in which that keeps what it overrides.
	Policy string `json:"policy"`
	Memory string `json:"memory"`
}

// Key is the same for every version of a patch, so an object is never under two of them.
func (p Pin) Key() string { return PinPrefix + object.UUID(p.Manager).String()[:13] }

// Text is the annotation's value.
func (p Pin) Text() string { return fields.JSON(p) }

// Identity is that of the pinned patch.
func (p Pin) Identity() object.Identity { return object.Identity{Name: p.Name, Manager: p.Manager} }

// PinsOn returns the pins that an object is under, in a fixed order.
func PinsOn(metadata *unstructured.Unstructured) []Pin {
	return slices.DeleteFunc(PinsIn(metadata.Object), func(p Pin) bool { return p.Kind != metadata.GetKind() })
}

// PinsIn is PinsOn for content, which does not say its kind. So it returns copies too.
func PinsIn(content map[string]any) []Pin {
	annotations, _ := fields.ValueAt(content, annotationsPath).Value.(map[string]any)
	var pins []Pin
	for key := range annotations {
		if text, isText := annotations[key].(string); isText && strings.HasPrefix(key, PinPrefix) {
			if p := (Pin{}); json.Unmarshal([]byte(text), &p) == nil && p.Key() == key {
				pins = append(pins, p)
			}
		}
	}
	slices.SortFunc(pins, func(a, b Pin) int { return strings.Compare(a.Manager, b.Manager) })
	return pins
}

var annotationsPath = fields.At("metadata", "annotations")
