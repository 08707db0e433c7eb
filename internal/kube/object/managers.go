package object

// PendingManager holds the fields that kpatch has changed between its two writes. Clusters store the name.
const PendingManager = "kpatch-pending"

// UntrackedManager is who the server makes the owner of an object that had no managedFields.
const UntrackedManager = "before-first-apply"

// Replacer is the field manager of kubectl replace.
const Replacer = "kubectl-replace"

// HelmManagers are the field managers of Helm's client-side writes, which leave no last-applied annotation.
var HelmManagers = []string{"helm", "helm-controller"}

// HandEditors are the field managers of the kubectl commands with which people change an object by hand.
var HandEditors = []string{"kubectl-edit", "kubectl-patch", "kubectl-set", "kubectl-label", "kubectl-annotate"}
