package object

// PendingManager holds the fields that kpatch has changed between its two writes. Clusters store the name.
const PendingManager = "kpatch-pending"

// HandEditors are the field managers of the kubectl commands with which people change an object by hand.
var HandEditors = []string{"kubectl-edit", "kubectl-patch", "kubectl-set", "kubectl-label", "kubectl-annotate"}
