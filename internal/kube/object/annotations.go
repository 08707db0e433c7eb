package object

// UndoPrefix starts the annotations that hold undo records.
const UndoPrefix = "undo.kpatch.io/"

// LastApplied is where client-side kubectl apply keeps a copy of the object, a Secret's values included.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// IsControllerAnnotation reports whether the control plane keeps this annotation up to date by itself.
func IsControllerAnnotation(key string) bool {
	switch key {
	case "deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history",
		"deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas",
		"deprecated.daemonset.template.generation":
		return true
	}
	return false
}

// IsServerMetadata reports whether the server sets this key of metadata.
func IsServerMetadata(key string) bool {
	switch key {
	case "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink",
		"deletionTimestamp", "deletionGracePeriodSeconds":
		return true
	}
	return false
}
