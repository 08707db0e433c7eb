package expand

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

// This file refuses patches that would succeed with another meaning than they plainly have.

// isEmptyOverContent reports whether the patch has [] or {} where the object has something.
func (p pairing) isEmptyOverContent() bool {
	return p.field != "" && fields.IsEmpty(p.patch) && !fields.IsEmpty(p.base.Value)
}

// emptyValueWarnings names a [] or {} that looks as if it cleared a field, and merges nothing into it instead.
func (p pairing) emptyValueWarnings() []string {
	if !p.isEmptyOverContent() || fields.IsEmpty(p.after.Value) {
		return nil
	}
	return []string{fmt.Sprintf("%s: %s removes nothing, as it is merged with what the object has; write null to remove it all", p.field, fields.JSON(p.patch))}
}

// emptiedMapWarnings names a map that a strategic merge patch deletes. kustomize would remove its key too, and kubectl does not.
func (p pairing) emptiedMapWarnings() []string {
	if fields.VerbOf(p.patch) != fields.VerbDelete || p.after.Value == nil || !fields.IsEmpty(p.after.Value) {
		return nil
	}
	return []string{p.field + ": $patch: delete leaves {} here, as in kubectl; write null to remove the field"}
}

// clearsNothing explains a [] that is merged with a list, and so leaves all its entries.
func (p pairing) clearsNothing() string {
	if _, isList := p.patch.([]any); !isList || p.emptyValueWarnings() == nil {
		return ""
	}
	return "[] removes nothing, as it is merged with the entries that the object has; write null to remove them all, or delete the line to keep them"
}

// misspeltContainer explains a container that the patch would add to a pod which keeps one with nearly the same name.
func (p pairing) misspeltContainer() string {
	if !kinds.IsContainerList(p.path.Name()) || p.list.Verb == fields.VerbReplace {
		return ""
	}
	existing := kinds.ContainerNames(mapOf(p.around.Value))
	for _, entry := range p.list.Entries {
		added := fields.NameOf(entry)
		isMeant, remedy := fields.VerbOf(entry) == fields.VerbMerge, "; correct the name, or put $patch: merge in the entry if a new container is meant"
		if p.asKubectl {
			// kubectl's types have no word for a new container, but it needs an image.
			isMeant, remedy = mapOf(entry)["image"] != nil, ", with no image; correct the name"
		}
		hasName := func(other any) bool { return fields.NameOf(other) == added }
		if added == "" || isMeant || slices.Contains(existing, added) || slices.ContainsFunc(p.live.Entries(), hasName) {
			continue
		}
		for _, name := range existing {
			if looksMisspelt(added, name) && !p.list.Deletes(map[string]any{"name": name}) {
				return fmt.Sprintf("the patch adds container %q beside %q%s", added, name, remedy)
			}
		}
	}
	return ""
}

// missingProtocol explains a Service's port that has no protocol, and so means TCP, where the patch plainly means the port of another protocol.
// The server would only say that the second port needs a name of its own.
func (p pairing) missingProtocol() string {
	if p.path != fields.At("spec", "ports") || p.list.Verb != "" {
		return ""
	}
	byNumber := []string{"port"}
	ports, portsAfter := fields.PlacesByIdentity(p.base.Entries(), byNumber), fields.PlacesByIdentity(p.after.Entries(), byNumber)
	for _, entry := range p.list.Entries {
		number := fields.Identity(entry, byNumber)
		// A custom resource may tell its ports apart by something else than their protocol.
		found, isMerged := ports[number], len(portsAfter[number]) == 1
		if len(found) != 1 || mapOf(entry)["protocol"] != nil || isMerged {
			continue
		}
		existing := p.base.Entries()[found[0]]
		protocol, _ := mapOf(existing)["protocol"].(string)
		if protocol != "" && protocol != "TCP" && !p.list.Deletes(existing) && (fields.NameOf(entry) == "" || fields.NameOf(entry) == fields.NameOf(existing)) {
			return fmt.Sprintf("port %v is %s in the object, and an entry with no protocol is TCP, so it would be a second port; add protocol: %s",
				mapOf(entry)["port"], protocol, protocol)
		}
	}
	return ""
}

// checkAbsentKey looks at an edit inside a string that the object lacks, since the patch may mean a key beside it.
func (e *evaluator) checkAbsentKey(at place) {
	for _, other := range slices.Sorted(maps.Keys(mapOf(at.around.Value))) {
		if strings.EqualFold(at.name, other) {
			e.fail(at, "the object has no such key, but it has %q; write that, or give the whole text if a second key is meant", other)
		} else if looksMisspelt(at.name, other) {
			e.warn(at, "the object has no such key, so the edit starts from an empty text (did you mean %q?)", other)
		}
	}
}
