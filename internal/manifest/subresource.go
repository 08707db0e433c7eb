package manifest

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/yamldoc"
)

// Subresource names the part of an object that a patch is for. It is empty for the object itself.
type Subresource string

// The subresources that can be patched.
const (
	Status Subresource = "status"
	Scale  Subresource = "scale"
	Resize Subresource = "resize"
)

const replicasPointer = "/spec/replicas"

// ParseSubresource reads the value of --subresource.
func ParseSubresource(text string) (Subresource, error) {
	if !slices.Contains([]Subresource{Status, Scale, Resize}, Subresource(text)) {
		return "", errors.New("must be status, scale or resize")
	}
	return Subresource(text), nil
}

func setSubresource(p *Patch, text string) (err error) {
	p.Subresource, err = ParseSubresource(text)
	return err
}

// checkSubresource refuses the fields that a subresource lacks, which the server would ignore.
func (d *document) checkSubresource() {
	has := map[Subresource][]string{Status: {"status"}, Scale: {"spec", "replicas"}, Resize: {"spec"}}[d.Subresource]
	named := d.Outline()
	for depth, wanted := range has {
		for _, key := range sortedKeys(named) {
			if key != wanted {
				d.refuse(yamldoc.Keys(append(slices.Clone(has[:depth]), key)...),
					"cannot be changed through the %s subresource; put it in a patch of its own", d.Subresource)
			}
		}
		named = mapOf(named[wanted])
	}
}

// ScalingAt returns a patch for the scale subresource as one for the object itself, which has its replicas at a path.
func (p *Patch) ScalingAt(path []string) *Patch {
	pointer := "/" + strings.Join(path, "/")
	if pointer == replicasPointer {
		return p
	}
	moved := *p
	if p.Type != JSONPatch {
		moved.Body = map[string]any{}
		if replicas, given := mapOf(p.Body["spec"])["replicas"]; given {
			fields.Put(moved.Body, fields.At(path...), replicas)
		}
		return &moved
	}
	moved.Body = maps.Clone(p.Body)
	moved.Body[operationsKey] = runtime.DeepCopyJSONValue(p.Body[operationsKey])
	for _, entry := range fields.Holding(moved.Body[operationsKey]).Entries() {
		operation := mapOf(entry)
		if operation["path"] == "/spec" {
			operation["path"], operation["value"] = replicasPointer, mapOf(operation["value"])["replicas"]
		}
		if operation["path"] == replicasPointer {
			operation["path"] = pointer
		}
	}
	return &moved
}
