package kinds

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
)

// Managed returns the path to a field of an object that no patch can change, although the server takes the write without complaint,
// and says what does work. The path is nil if the object has no such field.
func Managed(kind schema.GroupKind, name string, content view.Map) (field []string, remedy string) {
	switch {
	case kind.String() == "Namespace":
		return []string{"spec", "finalizers"}, "the server does not keep this change, which only the finalize subresource can make; " +
			"remove what the namespace's conditions say is left, or send it with kubectl replace --raw /api/v1/namespaces/" + name + "/finalize -f FILE"
	case kind.String() == "ClusterRole.rbac.authorization.k8s.io" && content.Has("aggregationRule"):
		return []string{"rules"}, "a controller writes the rules of a role that has an aggregationRule, and would undo this at once; " +
			"put the rules in a ClusterRole with labels that the aggregationRule selects"
	}
	return nil, ""
}
