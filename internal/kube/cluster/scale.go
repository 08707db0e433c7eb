package cluster

import (
	"context"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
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
		var definition struct {
			Spec struct {
				Versions []struct {
					Name         string `json:"name"`
					Subresources struct {
						Scale struct {
							Path string `json:"specReplicasPath"`
						} `json:"scale"`
					} `json:"subresources"`
				} `json:"versions"`
			} `json:"spec"`
		}
		err := d.server.getJSON(ctx, &definition, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", r.Name())
		for _, version := range definition.Spec.Versions {
			if path := version.Subresources.Scale.Path; version.Name == r.Version && path != "" {
				return strings.Split(strings.TrimPrefix(path, "."), "."), nil
			}
		}
		return nil, err
	})
}
