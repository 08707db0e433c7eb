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
func checkManager(p proposal) error {
	if object.IsGenerated(p.identity.Manager) || len(p.record.Fields) == 0 {
		return nil
	}
	return cmp.Or(checkFluxManager(p), checkPulumiManager(p))
}

// checkPulumiManager catches a patch that was copied from a Pulumi program which still applies it.
func checkPulumiManager(p proposal) error {
	if p.identity.Manager != p.patch.PulumiManager || p.earlier != nil || p.patch.TakeOver || !sharesManager(p) {
		return nil
	}
	return p.errorAt("", problem.Invalid, "Pulumi has applied this patch as the field manager %q, and deleting it there would remove kpatch's fields "+
		"and undo record too; take pulumi.com/patchFieldManager out of this file, or pass --take-over if Pulumi no longer manages it", p.identity.Manager)
}

// checkFluxManager refuses a manager that Flux would take over. To undo changes by hand, it merges each manager whose name starts
// with "kubectl" into its own before it applies. That apply then removes all that git does not have.
func checkFluxManager(p proposal) error {
	manager := p.identity.Manager
	isTaken := manager == fluxManager || strings.HasPrefix(manager, "kubectl") && !hasFluxSetting(p, "ssa", "merge")
	if isTaken && isAppliedByFlux(p) {
		return p.errorAt("", problem.Invalid, "Flux applies this object, and takes over the field manager %q at its next reconciliation, "+
			"which removes the patch and its undo record; name the patch with --name or kpatch.io/name instead of a field manager", manager)
	}
	return nil
}

// sharedManagerWarnings says what becomes of a patch under a manager that another program applies with.
func sharedManagerWarnings(p proposal) []string {
	if !sharesManager(p) {
		return nil
	}
	return []string{fmt.Sprintf("somebody else applies as %q too, and their next apply will remove the patch and its undo record; "+
		"to keep the two apart, name the patch with --name instead", p.identity.Manager)}
}

// sharesManager reports whether the patch's manager has applied fields which are not the patch's.
func sharesManager(p proposal) bool {
	return !object.IsGenerated(p.identity.Manager) && slices.ContainsFunc(p.current.Owners.HeldBy(p.header.Owner()), func(path fields.Path) bool {
		return p.earlier == nil || p.earlier.Field(path) == nil
	})
}

func isAppliedByFlux(p proposal) bool {
	isFluxes := slices.Contains(p.current.Owners.Within("").Managers(), fluxManager) || p.Live.GetLabels()[fluxPrefix+"name"] != ""
	return isFluxes && !hasFluxSetting(p, "reconcile", "disabled") && !hasFluxSetting(p, "ssa", "ignore") && !hasFluxSetting(p, "ssa", "IfNotPresent")
}

// hasFluxSetting looks at the patched object. Flux takes a label as well as an annotation, in any case.
func hasFluxSetting(p proposal, key, value string) bool {
	metadata := view.Map(p.next.Content).Child("metadata")
	return strings.EqualFold(metadata.Text("annotations", fluxPrefix+key), value) || strings.EqualFold(metadata.Text("labels", fluxPrefix+key), value)
}
