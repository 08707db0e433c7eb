package builtin

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// provisioningStart is how long the volume controller gets to hand a claim to its provisioner.
const provisioningStart = 3 * time.Second

func judgeClaim(s verdict.Subject) verdict.Verdict {
	switch s.Status().Text("phase") {
	case "Lost":
		return verdict.Failedf("the claim has lost its volume %s", s.Spec().Text("volumeName"))
	case "Bound":
		return judgeBoundClaim(s)
	}
	return judgePendingClaim(s)
}

func claimNeeds(s verdict.Subject) verdict.Needs {
	if mayAwaitConsumer(s) {
		return verdict.Needs{Sets: []verdict.Set{storageClassOf(s)}}
	}
	return verdict.Needs{AnyPods: s.Status().Condition("FileSystemResizePending").IsTrue()}
}

func storageClassOf(s verdict.Subject) verdict.Set {
	return verdict.Set{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", ClusterScoped: true, Name: s.Spec().Text("storageClassName")}
}

func mayAwaitConsumer(s verdict.Subject) bool {
	return s.Spec().Text("storageClassName") != "" && s.Spec().Text("volumeName") == "" &&
		!view.Of(s.Object).Has("metadata", "annotations", "volume.kubernetes.io/selected-node")
}

func judgePendingClaim(s verdict.Subject) verdict.Verdict {
	const pending, forConsumer = "waiting for a volume", "the claim is bound only when a pod uses it"
	classes := s.Related.Sets[storageClassOf(s)]
	// The controller sets this annotation at once, unless the class binds late.
	provisioning := view.Of(s.Object).Has("metadata", "annotations", "volume.kubernetes.io/storage-provisioner")
	switch {
	case !mayAwaitConsumer(s):
	case len(classes.Items) > 0 && view.Of(classes.Items[0]).Text("volumeBindingMode") == "WaitForFirstConsumer":
		return verdict.Heldf("%s (WaitForFirstConsumer)", forConsumer)
	case classes.IsEmpty():
		return verdict.Progressingf("%s; StorageClass %s does not exist", pending, s.Spec().Text("storageClassName"))
	case classes.Unreadable && !provisioning:
		return s.Settle(provisioningStart, pending, verdict.Heldf("it seems that %s: nothing is provisioning it, and its StorageClass cannot be read", forConsumer))
	}
	return verdict.Progressingf(pending)
}

func judgeBoundClaim(s verdict.Subject) verdict.Verdict {
	requested, capacity := s.Spec().Text("resources", "requests", "storage"), s.Status().Text("capacity", "storage")
	if compareQuantities(capacity, requested) < 0 {
		return judgeGrowingClaim(s, requested, fmt.Sprintf("growing from %s to %s", capacity, requested))
	}
	class, change := s.Spec().Text("volumeAttributesClassName"), s.Status().Child("modifyVolumeStatus")
	switch {
	case class == "" || class == s.Status().Text("currentVolumeAttributesClassName"):
		return verdict.Readyf("bound, with %s", capacity)
	case change.Text("status") == "Infeasible" && change.Text("targetVolumeAttributesClassName") == class:
		return verdict.Failedf("the volume cannot change to VolumeAttributesClass %s", class)
	}
	return verdict.Progressingf("changing to VolumeAttributesClass %s", class)
}

func judgeGrowingClaim(s verdict.Subject, requested, growing string) verdict.Verdict {
	status := s.Status()
	growing = view.Join("; ", growing, status.Condition("ControllerResizeError").Message, status.Condition("NodeResizeError").Message)
	// The resize status may be about an earlier request.
	current := !status.Has("allocatedResources", "storage") || compareQuantities(status.Text("allocatedResources", "storage"), requested) == 0
	switch stage := status.Text("allocatedResourceStatuses", "storage"); {
	case !current:
	case stage == "ControllerResizeInfeasible" || stage == "NodeResizeInfeasible":
		return verdict.Failedf("%s: %s", stage, growing)
	case status.Condition("FileSystemResizePending").IsTrue() && s.Related.Pods.Known && !isMounted(s):
		return heldBecause(verdict.Progressingf("%s", growing), "the file system grows when a pod mounts the claim")
	}
	return verdict.Progressingf("%s", growing)
}

func isMounted(s verdict.Subject) bool {
	return slices.ContainsFunc(activePods(s), func(pod view.Map) bool {
		return slices.ContainsFunc(pod.Children("spec", "volumes"), func(volume view.Map) bool {
			ephemeral := volume.Has("ephemeral") && pod.Text("metadata", "name")+"-"+volume.Text("name") == s.Object.GetName()
			return ephemeral || volume.Text("persistentVolumeClaim", "claimName") == s.Object.GetName()
		})
	})
}

// compareQuantities reads a missing quantity as 0. The server has validated the others.
func compareQuantities(a, b string) int {
	first, _ := resource.ParseQuantity(a)
	second, _ := resource.ParseQuantity(b)
	return first.Cmp(second)
}
