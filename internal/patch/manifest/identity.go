package manifest

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
)

// Clusters store identities, so nothing in this file may ever give another result for the same patch.

// provenance says where a patch was read from. Its identity and source are zero if that is no regular file.
type provenance struct {
	identity object.Identity
	source   object.Source
	files    *Files
}

// Source says in which file and repository the patch is kept.
func (p *Patch) Source() object.Source { return p.from.source }

// Files returns all that was read together with the patch. It is nil for a patch that was not read.
func (p *Patch) Files() *Files { return p.from.files }

// provenanceOf resolves links to folders, but not a link to the file: in a mounted ConfigMap that leads somewhere new each time.
func (f *Files) provenanceOf(file string) (provenance, error) {
	spelt, base := filepath.Split(file)
	in, err := f.folderAt(spelt)
	if err != nil {
		return provenance{}, err
	}
	path := filepath.Join(in.path, base)
	if in.tree.Root == "" {
		path = filepath.ToSlash(path)
		return provenance{object.Derived(base, path), object.LooseFile(path), f}, nil
	}
	name, err := filepath.Rel(in.tree.Root, path)
	name = filepath.ToSlash(name)
	return provenance{object.Derived(name, name), object.Source{Origin: in.tree.Origin, File: name}, f}, err
}

// realPath is absolute and free of links. filepath.Abs would resolve .. against $PWD, which may lead through one.
func realPath(path string) (string, error) {
	if filepath.IsLocal(path) || strings.HasPrefix(path, ".") {
		current, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = current + string(filepath.Separator) + path
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// isDescriptor reports whether a path such as /dev/stdin says nothing of the file behind it.
func isDescriptor(path string) bool {
	path = filepath.Clean(path)
	return strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/")
}

func (p *Patch) identify() {
	p.Identity = p.from.identity
	if p.template != nil {
		p.Identity = p.template.Identity
	}
	if p.Identity.Manager == "" {
		var paths patch.Node = p.Tree()
		switch {
		case p.Type == JSONPatch:
			paths = patch.Of(operationPaths(p.Operations()))
		case p.Type == StrategicPatch || p.ValuesMakeEntries:
			paths = patch.Of(withEntriesNamed(p.Body))
		}
		digest := patch.Fingerprint(paths)
		name := "inline-" + hex.EncodeToString(digest[:6])
		p.Identity = object.Derived(name, name)
	}
}

// operationPaths describes a JSON patch as patch.Fingerprint needs it. As under $patch: merge, an entry that is inserted counts by its whole content.
func operationPaths(operations []Operation) map[string]any {
	paths := map[string]any{}
	for _, o := range operations {
		last := o.Path[strings.LastIndex(o.Path, "/")+1:]
		switch isIndex := last != "" && strings.Trim(last, "-0123456789") == ""; {
		case o.Op == "test":
		case o.Op == "add" && isIndex:
			paths[fields.JSON([]any{o.Path, o.Value})] = nil
		default:
			paths[fields.JSON([]any{o.Path, o.From, o.Op == "remove" && isIndex})] = o.Value
		}
	}
	return paths
}

// withEntriesNamed describes a strategic merge patch as patch.Fingerprint needs it. Scripts add one port or finalizer with each
// kubectl patch, so entries that a list would keep apart must not count as versions of one patch.
func withEntriesNamed(v any) any {
	switch v := v.(type) {
	case map[string]any:
		described := make(map[string]any, len(v))
		for key, part := range v {
			described[key] = withEntriesNamed(part)
		}
		return described
	case []any:
		described := make([]any, len(v))
		for i, entry := range v {
			described[i] = namedEntry(entry)
		}
		return described
	}
	return v
}

func namedEntry(entry any) map[string]any {
	content, _ := entry.(map[string]any)
	name, isNamed := content["name"].(string)
	if !isNamed {
		return map[string]any{"name": fields.JSON(entry)}
	}
	described, _ := withEntriesNamed(content).(map[string]any)
	// These are the merge keys of the lists whose entries have a name that is not their key.
	described["name"] = fields.JSON([]any{name, content["mountPath"], content["devicePath"], content["uid"]})
	return described
}
