package apply

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// offerNoUndo is the remedy for an undo record that cannot be stored.
const offerNoUndo = "pass --no-undo, or annotate the patch with kpatch.io/undo: false, to patch without keeping the earlier values"

const (
	annotationsLimit = validation.TotalAnnotationSizeLimitB
	// objectLimit is what etcd takes by default. No dry run meets it, and the server makes room by dropping all owners.
	objectLimit = 1536 << 10
	// roomToRevert is left free by a write that adds to the records, for the note that takes them off again.
	roomToRevert = 8 << 10
)

// checkSize refuses a plan whose records do not fit in the object, and warns on its first step if they crowd the annotations.
func checkSize(plan planner.Plan) (err error) {
	after, _ := plan.After.Render(plan.Before)
	largest := after
	if plan.Write.Config == nil {
		if largest, _, err = pendingContent(plan); err != nil {
			return err
		}
	}
	grown, left := annotationsSize(after, object.UndoPrefix)-annotationsSize(plan.Live.Object, object.UndoPrefix), annotationsLimit-annotationsSize(after, "")
	remedy := remedyForSize(plan)
	switch {
	case annotationsSize(largest, "") > annotationsLimit:
		return problem.New(problem.Invalid, "the undo record does not fit: an object's annotations hold %d KiB in all; %s", annotationsLimit>>10, remedy)
	case outgrowsStorage(plan.Snapshot, largest, grown > 0):
		return problem.New(problem.Invalid, "with this change and its undo record the object would pass the %d KiB that etcd holds, "+
			"and the server would drop every field's owners to make room; make the object smaller, or %s", objectLimit>>10, remedy)
	case grown > left/2:
		first := plan.Steps[0]
		first.Warnings = append(first.Warnings, fmt.Sprintf("the undo record takes %d KiB, and leaves %d KiB of the %d KiB that annotations hold; a client-side "+
			"kubectl apply keeps a copy of the whole object there, and fails if that does not fit; to avoid that, %s", grown>>10, left>>10, annotationsLimit>>10, remedy))
	}
	return nil
}

// remedyForSize offers --no-undo only where that would leave some values out. A record has its paths and owners in any case.
func remedyForSize(plan planner.Plan) string {
	storesValues := func(record *undo.Record) bool {
		return !record.NoUndo && record.Companion == "" && !record.SameRun(plan.Before.Record(record.Manager))
	}
	if slices.ContainsFunc(plan.After.Records, storesValues) {
		return offerNoUndo
	}
	return "patch fewer fields, or revert the patches that are no longer needed"
}

// outgrowsStorage reports whether a write takes the object past objectLimit. One that is past it already is in a cluster with a higher limit.
func outgrowsStorage(snapshot planner.Snapshot, content map[string]any, addsRecord bool) bool {
	// The server holds these to a lower limit of their own, and stores them in less room than JSON takes.
	if kinds.HoldsData(snapshot.Ref.GroupKind()) {
		return false
	}
	live := view.Of(snapshot.Live)
	size := len(fields.JSON([]any{content, live.Value("status"), live.Value("metadata", "managedFields")}))
	if addsRecord {
		size += roomToRevert
	}
	return size > objectLimit && len(fields.JSON(snapshot.Live.Object)) <= objectLimit
}

// annotationsSize counts the annotations with a prefix, as the server does.
func annotationsSize(content map[string]any, prefix string) int {
	size := 0
	for key, v := range view.Map(content).Child("metadata", "annotations") {
		if text, _ := v.(string); strings.HasPrefix(key, prefix) {
			size += len(key) + len(text)
		}
	}
	return size
}
