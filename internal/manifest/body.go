package manifest

import (
	"cmp"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/yamldoc"
)

// readBody takes content from which the target and the settings are gone.
func (d *document) readBody(content map[string]any) {
	d.Subresource = cmp.Or(d.in.Subresource, d.Subresource)
	hadStatus := d.Subresource != Status && !yamldoc.IsNothing(content["status"]) && !fields.IsEmpty(content["status"])
	status := content["status"]
	exported := d.dropServerFields(content)
	d.Body = content
	if d.Type == NativePatch {
		d.checkFrame(content)
		d.readMap(content, nil)
	}
	dropIfEmpty(mapOf(content["metadata"]), "annotations")
	dropIfEmpty(content, "metadata")
	switch {
	case d.Type == JSONPatch:
		d.readOperations()
	case d.Type != NativePatch:
		d.readMergeBody()
	case d.Ref.IsSecret():
		d.encodeSecret()
	}
	d.checkSubresource()
	switch {
	case hadStatus && !exported && d.setStatusAside(status):
	case hadStatus && len(d.Body) == 0 && !exported:
		d.refuse(yamldoc.Keys("status"), statusRefused)
	case hadStatus && !exported:
		d.remark(yamldoc.Keys("status"), statusIgnored)
	case len(d.Body) == 0:
		d.remark(nil, "the patch sets no field, so it changes nothing")
	}
}

// dropServerFields reports whether the document came from a server, in which case nobody meant to set them.
func (d *document) dropServerFields(content map[string]any) (exported bool) {
	if d.Subresource != Status {
		delete(content, "status")
	}
	metadata := mapOf(content["metadata"])
	exported = metadata["uid"] != nil || metadata["creationTimestamp"] != nil
	d.readVersion(metadata)
	for key := range metadata {
		if object.IsServerMetadata(key) {
			delete(metadata, key)
		}
	}
	annotations := mapOf(metadata["annotations"])
	for _, key := range sortedKeys(annotations) {
		if key == object.LastApplied || object.IsControllerAnnotation(key) || strings.HasPrefix(key, object.UndoPrefix) {
			delete(annotations, key)
			if !exported {
				d.remark(yamldoc.Keys("metadata", "annotations", key), "ignored, as it is bookkeeping that a patch cannot change")
			}
		}
	}
	return exported
}

// readVersion tells a precondition from what kubectl get prints, which has the uid too.
func (d *document) readVersion(metadata map[string]any) {
	if !isScalar(metadata["resourceVersion"]) {
		return
	}
	version, _ := d.node(yamldoc.Keys("metadata", "resourceVersion")).Text()
	if metadata["uid"] == nil {
		d.ResourceVersion = version
	} else {
		d.ExportedVersion = version
	}
}

// checkFrame refuses to remove or replace the object itself, or its metadata.
func (d *document) checkFrame(content map[string]any) {
	if _, given := content[fields.Directive]; given {
		d.refuse(yamldoc.Keys(fields.Directive), "kpatch never deletes or replaces a whole object; put the directive inside the field that it is for")
		delete(content, fields.Directive)
	}
	switch metadata, given := content["metadata"]; metadata := metadata.(type) {
	case yamldoc.Blank:
	case map[string]any:
		if _, given := metadata[fields.Directive]; given {
			d.refuse(yamldoc.Keys("metadata", fields.Directive), "metadata cannot be changed as a whole; put the directive inside labels or annotations")
			delete(metadata, fields.Directive)
		}
	default:
		if given {
			d.refuse(yamldoc.Keys("metadata"), "must be a map, such as metadata: {name: web}")
			delete(content, "metadata")
		}
	}
}

// isObjectMetadata reports whether a route leads to the metadata of the object, or of a template in it.
func isObjectMetadata(at yamldoc.Route) bool {
	return at.Up(0) == "metadata" && (len(at) == 1 || strings.HasSuffix(strings.ToLower(at.Up(1)), "template"))
}

func (d *document) checkMetadata(metadata map[string]any, at yamldoc.Route) {
	for _, name := range []string{"labels", "annotations"} {
		entries, isMap := metadata[name].(map[string]any)
		if !isMap && metadata[name] != nil && len(at) == 1 {
			d.refuse(at.Key(name), "must be a map of strings, such as {team: shop}")
		}
		if word, argument := fields.ReadValueDirective(entries); word == fields.Default {
			entries = mapOf(argument)
		}
		for _, key := range sortedKeys(entries) {
			if isSetting(key) && entries[key] != nil {
				d.refuse(at.Key(name).Key(key), "steers kpatch only in the patch's own metadata.annotations; move it there")
			} else if !givesText(entries[key]) {
				d.refuse(at.Key(name).Key(key), "%s", notText(entries[key]))
			}
		}
	}
}

// givesText reports whether a value suits a field that holds a string: it is one, removes it, or is a directive that makes one.
func givesText(v any) bool {
	word, argument := fields.ReadValueDirective(v)
	if word == fields.Default {
		return givesText(argument)
	}
	_, isText := v.(string)
	return isText || v == nil || word != ""
}

// dropNullTimestamp takes out the creationTimestamp: null that Go clients write into templates, which is no removal.
func dropNullTimestamp(parent map[string]any) {
	metadata := mapOf(parent["metadata"])
	if v, given := metadata["creationTimestamp"]; given && v == nil {
		delete(metadata, "creationTimestamp")
		dropIfEmpty(parent, "metadata")
	}
}

func dropIfEmpty(parent map[string]any, key string) {
	if content, isMap := parent[key].(map[string]any); isMap && len(content) == 0 {
		delete(parent, key)
	}
}
