package main

import (
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// These are the differences that docs/reference/kubectl-types.md lists under "Where render differs from kustomize".
var (
	// listedErrors goes by the error of the one program that refuses a patch.
	listedErrors = map[string]*regexp.Regexp{
		"an entry twice":                   regexp.MustCompile(`the server cannot track`),
		"the removal of an absent key":     regexp.MustCompile(`nonexistent key|remove operation does not apply`),
		"a value of another type":          regexp.MustCompile(`wrong node kind`),
		"a test of all annotations":        regexp.MustCompile(`testing value /metadata/annotations failed`),
		"a directive on a custom resource": regexp.MustCompile(`a custom resource's list is replaced whole|works only on built-in kinds`),
	}
	// listedPatches goes by the patch, as JSON.
	listedPatches = map[string]*regexp.Regexp{
		"a directive that kustomize lacks": regexp.MustCompile(`"\$(retainKeys|setElementOrder|deleteFromPrimitiveList)`),
		"a deleted map":                    regexp.MustCompile(`:\{"\$patch":"delete"`),
		"a directive on a custom resource": regexp.MustCompile(`"kind":"Gizmo".*\{"\$patch":"replace"\}[],]`),
		"ports of two protocols":           regexp.MustCompile(`^\[\{"apiVersion".*([pP]ort":53\b|"delete","(port|containerPort)")`),
		"replace inside an entry":          regexp.MustCompile(`[[,]\{"\$patch":"replace",`),
	}
)

// listedDifference names the difference between kustomize's objects and render's, or returns "" if the manual does not list it.
func listedDifference(patch string, want, got []any, err error) string {
	if err == nil && fields.Equal(unordered(want), unordered(got)) {
		return "order and nulls"
	}
	for name, pattern := range listedErrors {
		if err != nil && pattern.MatchString(err.Error()) {
			return name
		}
	}
	for name, pattern := range listedPatches {
		if pattern.MatchString(patch) {
			return name
		}
	}
	for _, deletion := range regexp.MustCompile(`\{"\$patch":"delete",("\w+":[^,}]+)\}`).FindAllStringSubmatch(patch, -1) {
		if strings.Count(patch, deletion[1]) > 1 {
			return "an entry that is both deleted and given"
		}
	}
	return ""
}

// unordered returns a copy without nulls, in which the lists that merge are sorted.
func unordered(v any) any {
	switch v := v.(type) {
	case map[string]any:
		copied := map[string]any{}
		for key, part := range v {
			if part = unordered(part); part != nil {
				copied[key] = part
			}
			if slices.Contains([]string{"containers", "env", "ports", "volumes", "volumeMounts", "imagePullSecrets", "finalizers"}, key) {
				slices.SortFunc(fields.Holding(part).Entries(), byJSON)
			}
		}
		return copied
	case []any:
		copied := []any{}
		for _, entry := range v {
			copied = append(copied, unordered(entry))
		}
		return copied
	}
	return v
}

func byJSON(a, b any) int { return strings.Compare(fields.JSON(a), fields.JSON(b)) }
