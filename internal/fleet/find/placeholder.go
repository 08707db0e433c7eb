package find

import "kpatch.io/kpatch/internal/patch/manifest"

// withoutPlaceholders returns a patch without those parts of its target that the command line gives instead.
func withoutPlaceholders(patch *manifest.Patch, given argument, selection *Selection) *manifest.Patch {
	if !patch.RefIsPlaceholder {
		return patch
	}
	retargeted := *patch
	if given.name != "" || selection.Selector != "" || selection.FieldSelector != "" || selection.All {
		retargeted.Ref.Name = ""
	}
	if selection.Namespace != "" || selection.AllNamespaces || selection.NamespaceSelector != nil {
		retargeted.Ref.Namespace = ""
	}
	return &retargeted
}

// ignoresKind reports whether the patch is for the target whatever kind it names. kubectl allows that for a strategic merge patch.
func (q *Query) ignoresKind() bool {
	return q.Patch.RefIsPlaceholder && q.Patch.Type == manifest.StrategicPatch
}
