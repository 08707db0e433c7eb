package cluster

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
)

const (
	pageSize     = 1000
	wholeObjects = "application/json"
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	// Up to this many objects of a collection are read one by one.
	handful = 16
	// Listing an object costs about this fraction of a GET.
	listedPerGet = 10
)

// List is a collection at one resourceVersion.
type List struct {
	Items           []*unstructured.Unstructured
	ResourceVersion string
}

type page struct {
	Metadata metav1.ListMeta  `json:"metadata"`
	Items    []map[string]any `json:"items"`
}

// List reads a collection, page by page. An empty namespace means all. Of the options, the selectors count,
// and a Limit ends the list with the page that passes it.
func (c *Client) List(ctx context.Context, r Resource, namespace string, options metav1.ListOptions) (List, error) {
	limit := int(options.Limit)
	options.Limit = min(cmp.Or(options.Limit, pageSize), pageSize)
	return relisting(options, func(options metav1.ListOptions) (list List, err error) {
		err = c.pages(ctx, r, namespace, options, wholeObjects, func(items []*unstructured.Unstructured, meta metav1.ListMeta) bool {
			list.Items, list.ResourceVersion = append(list.Items, items...), meta.ResourceVersion
			return limit == 0 || len(list.Items) < limit
		})
		return list, err
	})
}

// ListMetadata returns the metadata alone of the objects in a collection that keep accepts.
func (c *Client) ListMetadata(ctx context.Context, r Resource, namespace, selector string, keep func(*unstructured.Unstructured) bool) ([]*unstructured.Unstructured, error) {
	return relisting(metav1.ListOptions{LabelSelector: selector, Limit: pageSize}, func(options metav1.ListOptions) (kept []*unstructured.Unstructured, err error) {
		err = c.pages(ctx, r, namespace, options, metadataOnly, func(items []*unstructured.Unstructured, _ metav1.ListMeta) bool {
			for _, item := range items {
				if keep(item) {
					kept = append(kept, item)
				}
			}
			return true
		})
		return kept, err
	})
}

// relisting lists a second time if the server forgets the list's version between two pages. It then asks for one page with no limit,
// as client-go does, since pages that were too slow once may be so again.
func relisting[T any](options metav1.ListOptions, list func(metav1.ListOptions) (T, error)) (T, error) {
	listed, err := list(options)
	if status, _ := Status(err); status.Code != http.StatusGone {
		return listed, err
	}
	options.Limit = 0
	return list(options)
}

func (c *Client) pages(ctx context.Context, r Resource, namespace string, options metav1.ListOptions, accept string,
	visit func([]*unstructured.Unstructured, metav1.ListMeta) bool,
) error {
	for {
		request := c.rest.Get().AbsPath(r.path(namespace)...).SetHeader("Accept", accept).Param("limit", strconv.FormatInt(options.Limit, 10))
		for name, value := range map[string]string{"labelSelector": options.LabelSelector, "fieldSelector": options.FieldSelector, "continue": options.Continue} {
			if value != "" {
				request.Param(name, value)
			}
		}
		if accept == metadataOnly {
			// A scan passes deprecated kinds that the user never asked about.
			request.WarningHandlerWithContext(rest.NoWarnings{})
		}
		var current page
		if err := c.decode(ctx, request, &current); err != nil {
			return err
		}
		items := make([]*unstructured.Unstructured, len(current.Items))
		for i, content := range current.Items {
			// Items of built-in kinds come without these.
			content["apiVersion"], content["kind"] = r.APIVersion(), r.Kind
			items[i] = &unstructured.Unstructured{Object: content}
		}
		if !visit(items, current.Metadata) || current.Metadata.Continue == "" {
			return nil
		}
		options.Continue, options.Limit = current.Metadata.Continue, pageSize
	}
}

// Read is one object to fetch, and then the outcome.
type Read struct {
	Resource  Resource
	Namespace string
	Name      string

	Object *unstructured.Unstructured
	Err    error
}

// ReadAll fetches distinct objects with as few requests as pay off: a LIST for many of a collection, GETs for a few.
func (c *Client) ReadAll(ctx context.Context, reads []*Read) {
	type collection struct {
		resource  Resource
		namespace string
	}
	wanted := map[collection]map[string]*Read{}
	var crowded []collection
	for _, read := range reads {
		key := collection{read.Resource, read.Namespace}
		if wanted[key] == nil {
			wanted[key] = map[string]*Read{}
		}
		if wanted[key][read.Name] = read; len(wanted[key]) == handful+1 {
			crowded = append(crowded, key)
		}
	}
	c.Each(len(crowded), func(i int) { c.readByList(ctx, crowded[i].resource, crowded[i].namespace, wanted[crowded[i]]) })
	c.Each(len(reads), func(i int) {
		if read := reads[i]; read.Object == nil && read.Err == nil {
			read.Object, read.Err = c.Get(ctx, read.Resource, read.Namespace, read.Name)
		}
	})
}

// readByList leaves to GETs whatever it does not find: the list may be forbidden, or too long to be worth finishing.
func (c *Client) readByList(ctx context.Context, r Resource, namespace string, missing map[string]*Read) {
	options := metav1.ListOptions{Limit: int64(min(pageSize, listedPerGet*len(missing)))}
	err := c.pages(ctx, r, namespace, options, wholeObjects, func(items []*unstructured.Unstructured, meta metav1.ListMeta) bool {
		for _, item := range items {
			if read, ok := missing[item.GetName()]; ok {
				read.Object = item
				delete(missing, item.GetName())
			}
		}
		return meta.RemainingItemCount != nil && *meta.RemainingItemCount <= int64(listedPerGet*len(missing))
	})
	if _, answered := Status(err); err != nil && (!answered || apierrors.IsUnauthorized(err)) {
		for _, read := range missing {
			read.Err = err
		}
	}
}
