package cluster

import (
	"context"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
)

// ReplicasPath returns the field that a resource's scale subresource stands for, or nil if it has no such subresource.
// For a custom resource, only its definition tells.
func (d *Discovery) ReplicasPath(ctx context.Context, r Resource) ([]string, error) {
	kind := r.groupKind()
	switch {
	case kinds.HasScale(kind):
		return []string{"spec", "replicas"}, nil
	case kinds.IsBuiltin(kind):
		return nil, nil
	}
	return d.replicasPaths.Get(r, func() ([]string, error) {
		definition, err := d.server.object(ctx, d.server.rest.Get().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", r.Name()))
		for _, version := range view.Of(definition).Children("spec", "versions") {
			if path := version.Text("subresources", "scale", "specReplicasPath"); version.Text("name") == r.Version && path != "" {
				return strings.Split(strings.TrimPrefix(path, "."), "."), nil
			}
		}
		return nil, err
	})
}
