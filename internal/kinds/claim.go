package kinds

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"kpatch.io/kpatch/internal/object"
)

// provisioningStart is how long the volume controller gets to hand a claim to its provisioner.
const provisioningStart = 3 * time.Second

func judgeClaim(s Subject) Verdict {
	switch s.status().text("phase") {
	case "Lost":
		return failed("the claim has lost its volume %s", s.spec().text("volumeName"))
	case "Bound":
		return judgeBoundClaim(s)
	}
	return judgePendingClaim(s)
}

func claimNeeds(s Subject) Needs {
	if mayAwaitConsumer(s) {
		return Needs{Named: []object.Ref{storageClassOf(s)}}
	}
	return Needs{AnyPods: s.status().condition("FileSystemResizePending").isTrue()}
}

func storageClassOf(s Subject) object.Ref {
	return object.Ref{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Name: s.spec().text("storageClassName")}
}

func mayAwaitConsumer(s Subject) bool {
	return s.spec().text("storageClassName") != "" && s.spec().text("volumeName") == "" &&
		!fieldsOf(s.Object).has("metadata", "annotations", "volume.kubernetes.io/selected-node")
}

func judgePendingClaim(s Subject) Verdict {
	const pending, forConsumer = "waiting for a volume", "the claim is bound only when a pod uses it"
	classes := s.Related.Named[storageClassOf(s)]
	// The controller sets this annotation at once, unless the class binds late.
	provisioning := fieldsOf(s.Object).has("metadata", "annotations", "volume.kubernetes.io/storage-provisioner")
	switch {
	case !mayAwaitConsumer(s):
	case len(classes.Items) > 0 && fieldsOf(classes.Items[0]).text("volumeBindingMode") == "WaitForFirstConsumer":
		return held("%s (WaitForFirstConsumer)", forConsumer)
	case classes.isEmpty():
		return progressing("%s; StorageClass %s does not exist", pending, s.spec().text("storageClassName"))
	case classes.Unreadable && !provisioning:
		return s.settle(provisioningStart, pending, held("it seems that %s: nothing is provisioning it, and its StorageClass cannot be read", forConsumer))
	}
	return progressing(pending)
}

func judgeBoundClaim(s Subject) Verdict {
	requested, capacity := s.spec().text("resources", "requests", "storage"), s.status().text("capacity", "storage")
	if compareQuantities(capacity, requested) < 0 {
		return judgeGrowingClaim(s, requested, fmt.Sprintf("growing from %s to %s", capacity, requested))
	}
	class, change := s.spec().text("volumeAttributesClassName"), s.status().child("modifyVolumeStatus")
	switch {
	case class == "" || class == s.status().text("currentVolumeAttributesClassName"):
		return ready("bound, with %s", capacity)
	case change.text("status") == "Infeasible" && change.text("targetVolumeAttributesClassName") == class:
		return failed("the volume cannot change to VolumeAttributesClass %s", class)
	}
	return progressing("changing to VolumeAttributesClass %s", class)
}

func judgeGrowingClaim(s Subject, requested, growing string) Verdict {
	status := s.status()
	growing = joinText("; ", growing, status.condition("ControllerResizeError").Message, status.condition("NodeResizeError").Message)
	// The resize status may be about an earlier request.
	current := !status.has("allocatedResources", "storage") || compareQuantities(status.text("allocatedResources", "storage"), requested) == 0
	switch stage := status.text("allocatedResourceStatuses", "storage"); {
	case !current:
	case stage == "ControllerResizeInfeasible" || stage == "NodeResizeInfeasible":
		return failed("%s: %s", stage, growing)
	case status.condition("FileSystemResizePending").isTrue() && s.Related.Pods.Known && !isMounted(s):
		return progressing("%s", growing).heldBecause("the file system grows when a pod mounts the claim")
	}
	return progressing("%s", growing)
}

func isMounted(s Subject) bool {
	return slices.ContainsFunc(s.livePods(), func(pod fields) bool {
		return !hasFinished(pod) && slices.ContainsFunc(pod.children("spec", "volumes"), func(volume fields) bool {
			ephemeral := volume.has("ephemeral") && pod.text("metadata", "name")+"-"+volume.text("name") == s.Object.GetName()
			return ephemeral || volume.text("persistentVolumeClaim", "claimName") == s.Object.GetName()
		})
	})
}

// compareQuantities reads a missing quantity as 0. The server has validated the others.
func compareQuantities(a, b string) int {
	first, _ := resource.ParseQuantity(a)
	second, _ := resource.ParseQuantity(b)
	return first.Cmp(second)
}
