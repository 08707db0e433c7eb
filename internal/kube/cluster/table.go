package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GetTable reads one object as kubectl get shows it, which takes only the right to get the object.
func (c *Client) GetTable(ctx context.Context, r Resource, namespace, name string) (metav1.Table, error) {
	request := c.rest.Get().AbsPath(r.path(namespace, name)...).
		SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").Param("includeObject", string(metav1.IncludeNone))
	var table metav1.Table
	err := c.decode(ctx, request, &table)
	return table, err
}
