package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// How Flux's kustomize-controller marks the objects that it applies.
const (
	fluxManager = "kustomize-controller"
	fluxPrefix  = "kustomize.toolkit.fluxcd.io/"
)

// checkManager refuses a field manager under which another program would remove the patch, and its undo record too.
func checkManager(t *trial) error {
	if object.IsGenerated(t.identity.Manager) || len(t.record.Fields) == 0 {
		return nil
	}
	return cmp.Or(checkFluxManager(t), checkPulumiManager(t))
}

// checkPulumiManager catches a patch that was copied from a Pulumi program which still applies it.
func checkPulumiManager(t *trial) error {
	if t.identity.Manager != t.patch.PulumiManager || t.earlier != nil || t.patch.TakeOver || !sharesManager(t) {
		return nil
	}
	return t.errorAt("", problem.Invalid, "Pulumi has applied this patch as the field manager %q, and deleting it there would remove kpatch's fields "+
		"and undo record too; take pulumi.com/patchFieldManager out of this file, or pass --take-over if Pulumi no longer manages it", t.identity.Manager)
}

// checkFluxManager refuses a manager that Flux would take over. To undo changes by hand, it merges each manager whose name starts
// with "kubectl" into its own before it applies. That apply then removes all that git does not have.
func checkFluxManager(t *trial) error {
	manager := t.identity.Manager
	isTaken := manager == fluxManager || strings.HasPrefix(manager, "kubectl") && !hasFluxSetting(t, "ssa", "merge")
	if isTaken && isAppliedByFlux(t) {
		return t.errorAt("", problem.Invalid, "Flux applies this object, and takes over the field manager %q at its next reconciliation, "+
			"which removes the patch and its undo record; name the patch with --name or kpatch.io/name instead of a field manager", manager)
	}
	return nil
}

// sharedManagerWarnings says what becomes of a patch under a manager that another program applies with.
func sharedManagerWarnings(t *trial) []string {
	if !sharesManager(t) {
		return nil
	}
	return []string{fmt.Sprintf("somebody else applies as %q too, and their next apply will remove the patch and its undo record; "+
		"to keep the two apart, name the patch with --name instead", t.identity.Manager)}
}

// sharesManager reports whether the patch's manager has applied fields which are not the patch's.
func sharesManager(t *trial) bool {
	return !object.IsGenerated(t.identity.Manager) && slices.ContainsFunc(t.current.Owners.HeldBy(t.header.Owner()), func(path fields.Path) bool {
		return t.earlier == nil || t.earlier.Field(path) == nil
	})
}

func isAppliedByFlux(t *trial) bool {
	isFluxes := slices.Contains(t.current.Owners.Within("").Managers(), fluxManager) || t.Live.GetLabels()[fluxPrefix+"name"] != ""
	return isFluxes && !hasFluxSetting(t, "reconcile", "disabled") && !hasFluxSetting(t, "ssa", "ignore") && !hasFluxSetting(t, "ssa", "IfNotPresent")
}

// hasFluxSetting looks at the patched object. Flux takes a label as well as an annotation, in any case.
func hasFluxSetting(t *trial, key, value string) bool {
	metadata := view.Map(t.next.Content).Child("metadata")
	return strings.EqualFold(metadata.Text("annotations", fluxPrefix+key), value) || strings.EqualFold(metadata.Text("labels", fluxPrefix+key), value)
}
