package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

const maxLogBytes = 64 << 10

// WriteOptions go with every write.
type WriteOptions struct {
	Manager string
	DryRun  bool
	// Subresource is for Patch alone.
	Subresource string
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, r Resource, namespace, name string) (*unstructured.Unstructured, error) {
	return c.object(ctx, c.rest.Get().AbsPath(r.path(namespace, name)...))
}

// GetSubresource reads a part of an object, such as its scale.
func (c *Client) GetSubresource(ctx context.Context, r Resource, namespace, name, subresource string) (*unstructured.Unstructured, error) {
	return c.object(ctx, c.rest.Get().AbsPath(r.path(namespace, name, subresource)...))
}

// GetTable reads one object as kubectl get shows it, which takes only the right to get the object.
func (c *Client) GetTable(ctx context.Context, r Resource, namespace, name string) (metav1.Table, error) {
	request := c.rest.Get().AbsPath(r.path(namespace, name)...).
		SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").Param("includeObject", string(metav1.IncludeNone))
	var table metav1.Table
	err := c.decode(ctx, request, &table)
	return table, err
}

// Watch opens a watch. It tries once: the caller knows best where to resume.
func (c *Client) Watch(ctx context.Context, r Resource, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	if !r.Namespaced {
		namespace = ""
	}
	return c.dynamic.Resource(r.GroupVersionResource).Namespace(namespace).Watch(ctx, options)
}

// Logs returns the end of a container's log. It tries once, since logs are only detail.
func (c *Client) Logs(ctx context.Context, namespace, pod, container string, previous bool, tailLines int) (string, error) {
	body, err := c.rest.Get().AbsPath("/api/v1/namespaces", namespace, "pods", pod, "log").MaxRetries(0).
		SetHeader("Accept", "*/*").
		Param("container", container).
		Param("previous", strconv.FormatBool(previous)).
		Param("tailLines", strconv.Itoa(tailLines)).
		Param("limitBytes", strconv.Itoa(maxLogBytes)).
		DoRaw(ctx)
	if err != nil {
		return "", err
	}
	return string(body), nil
}

// Apply sends a server-side apply that takes the fields it names. The caller has judged the conflicts.
func (c *Client) Apply(ctx context.Context, r Resource, config *unstructured.Unstructured, options WriteOptions) (*unstructured.Unstructured, error) {
	request := c.rest.Patch(types.ApplyPatchType).AbsPath(r.path(config.GetNamespace(), config.GetName())...).Param("force", "true")
	return c.write(ctx, request, config.Object, options)
}

// yamlUnsafe matches the characters that JSON may hold as they are, but that YAML refuses, drops, or reads as a line break.
var yamlUnsafe = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// encodeBody returns JSON that is also YAML for the same values, since the server reads a server-side apply as YAML.
func encodeBody(content any) ([]byte, error) {
	body, err := json.Marshal(content)
	if !slices.ContainsFunc(body, func(b byte) bool { return b >= unicode.MaxASCII }) {
		return body, err
	}
	return yamlUnsafe.ReplaceAllFunc(body, func(character []byte) []byte {
		r, _ := utf8.DecodeRune(character)
		return fmt.Appendf(nil, `\u%04x`, r)
	}), err
}

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Patch sends a JSON patch, which never creates an object.
func (c *Client) Patch(ctx context.Context, r Resource, namespace, name string, operations []Operation, options WriteOptions) (*unstructured.Unstructured, error) {
	return c.write(ctx, c.rest.Patch(types.JSONPatchType).AbsPath(r.path(namespace, name, options.Subresource)...), operations, options)
}

// Create makes an object.
func (c *Client) Create(ctx context.Context, r Resource, obj *unstructured.Unstructured, options WriteOptions) (*unstructured.Unstructured, error) {
	request := c.rest.Post().AbsPath(r.path(obj.GetNamespace())...).SetHeader("Content-Type", "application/json")
	return c.write(ctx, request, obj.Object, options)
}

// Delete removes an object, and afterwards what it owns.
func (c *Client) Delete(ctx context.Context, r Resource, namespace, name string, only *metav1.Preconditions, dryRun bool) error {
	options := metav1.DeleteOptions{Preconditions: only, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	_, err = c.send(ctx, c.rest.Delete().AbsPath(r.path(namespace, name)...).SetHeader("Content-Type", "application/json").Body(body))
	return err
}

func (c *Client) write(ctx context.Context, request *rest.Request, content any, options WriteOptions) (*unstructured.Unstructured, error) {
	body, err := encodeBody(content)
	if err != nil {
		return nil, err
	}
	request.Param("fieldManager", options.Manager).Body(body)
	if options.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return c.object(ctx, request)
}
