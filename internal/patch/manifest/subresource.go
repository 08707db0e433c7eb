package manifest

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kube/fields"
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

func (p *Patch) setSubresource(text string) (err error) {
	p.Subresource, err = ParseSubresource(text)
	return err
}

// checkSubresource refuses the fields that a subresource lacks, which the server would ignore.
func (b bodyReader) checkSubresource() {
	has := map[Subresource][]string{Status: {"status"}, Scale: {"spec", "replicas"}, Resize: {"spec"}}[b.Subresource]
	named, written := b.Outline(), b.root
	for _, wanted := range has {
		for _, key := range slices.Sorted(maps.Keys(named)) {
			if key != wanted {
				b.findings.Fail(written.Key(key), "cannot be changed through the %s subresource; put it in a patch of its own", b.Subresource)
			}
		}
		named, written = mapOf(named[wanted]), written.Key(wanted)
	}
}

// ScalingAt returns a patch for the scale subresource as one for the object itself, which has its replicas at a path.
func (p *Patch) ScalingAt(path []string) *Patch {
	pointer := "/" + strings.Join(path, "/")
	if pointer == replicasPointer {
		return p
	}
	moved := *p
	moved.tree = nil
	if p.Type != JSONPatch {
		moved.Body = map[string]any{}
		if replicas, given := mapOf(p.Body["spec"])["replicas"]; given {
			fields.Put(moved.Body, fields.At(path...), replicas)
		}
		return &moved
	}
	move := func(path string, value any) (string, any) {
		switch path {
		case "/spec":
			return pointer, mapOf(value)["replicas"]
		case replicasPointer:
			return pointer, value
		}
		return path, value
	}
	moved.Body, moved.operations = runtime.DeepCopyJSON(p.Body), slices.Clone(p.operations)
	for i, o := range p.operations {
		moved.operations[i].Path, moved.operations[i].Value = move(o.Path, o.Value)
	}
	for _, entry := range fields.Holding(moved.Body[operationsKey]).Entries() {
		written := mapOf(entry)
		path, _ := written["path"].(string)
		if written["path"], _ = move(path, nil); path == "/spec" {
			_, written["value"] = move(path, written["value"])
		}
	}
	return &moved
}
