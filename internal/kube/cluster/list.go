package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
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

// A page is one answer to a list request.
type page struct {
	metav1.ListMeta
	items []*unstructured.Unstructured
}

// A pageReader sends the request for a page, and decodes the answer.
type pageReader func(*rest.Request) (page, error)

// List reads a collection, page by page. An empty namespace means all. Of the options, the selectors count,
// and a Limit ends the list with the page that passes it.
func (c *Client) List(ctx context.Context, r Resource, namespace string, options metav1.ListOptions) (List, error) {
	return c.collect(r, namespace, options, c.jsonPages(ctx, r, wholeObjects))
}

// ListMetadata returns the metadata alone of the objects in a collection that keep accepts.
func (c *Client) ListMetadata(ctx context.Context, r Resource, namespace, selector string, keep func(*unstructured.Unstructured) bool) ([]*unstructured.Unstructured, error) {
	list, err := c.collect(r, namespace, metav1.ListOptions{LabelSelector: selector}, func(request *rest.Request) (page, error) {
		// A scan passes deprecated kinds that the user never asked about.
		current, err := c.jsonPages(ctx, r, metadataOnly)(request.WarningHandlerWithContext(rest.NoWarnings{}))
		current.items = slices.DeleteFunc(current.items, func(item *unstructured.Unstructured) bool { return !keep(item) })
		return current, err
	})
	return list.Items, err
}

// collect lists a second time if the server forgets the list's version between two pages. It then asks for one page with no limit,
// as client-go does, since pages that were too slow once may be so again.
func (c *Client) collect(r Resource, namespace string, options metav1.ListOptions, read pageReader) (List, error) {
	var list List
	limit := int(options.Limit)
	add := func(current page) bool {
		list.Items, list.ResourceVersion = append(list.Items, current.items...), current.ResourceVersion
		return limit == 0 || len(list.Items) < limit
	}
	options.Limit = min(cmp.Or(options.Limit, pageSize), pageSize)
	err := c.pages(r, namespace, options, read, add)
	if status, _ := Status(err); status.Code == http.StatusGone {
		list, options.Limit = List{}, 0
		err = c.pages(r, namespace, options, read, add)
	}
	return list, err
}

// pages reads one page after another, for as long as visit wants more.
func (c *Client) pages(r Resource, namespace string, options metav1.ListOptions, read pageReader, visit func(page) bool) error {
	for {
		request := c.rest.Get().AbsPath(r.path(namespace)...).Param("limit", strconv.FormatInt(options.Limit, 10))
		for name, value := range map[string]string{"labelSelector": options.LabelSelector, "fieldSelector": options.FieldSelector, "continue": options.Continue} {
			if value != "" {
				request.Param(name, value)
			}
		}
		current, err := read(request)
		if err != nil || !visit(current) || current.Continue == "" {
			return err
		}
		options.Continue, options.Limit = current.Continue, pageSize
	}
}

func (c *connection) jsonPages(ctx context.Context, r Resource, accept string) pageReader {
	return func(request *rest.Request) (page, error) {
		answer, err := c.object(ctx, request.SetHeader("Accept", accept))
		if err != nil {
			return page{}, err
		}
		current := page{ListMeta: metav1.ListMeta{
			ResourceVersion: answer.GetResourceVersion(), Continue: answer.GetContinue(), RemainingItemCount: answer.GetRemainingItemCount(),
		}}
		items, isList := answer.Object["items"].([]any)
		if !isList && answer.Object["items"] != nil {
			return page{}, c.notJSON(errors.New("its items are no list"))
		}
		for _, item := range items {
			content, isObject := item.(map[string]any)
			if !isObject {
				return page{}, c.notJSON(errors.New("one of its items is no object"))
			}
			// Items of built-in kinds come without these.
			content["apiVersion"], content["kind"] = r.APIVersion(), r.Kind
			current.items = append(current.items, &unstructured.Unstructured{Object: content})
		}
		return current, nil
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
	err := c.pages(r, namespace, options, c.jsonPages(ctx, r, wholeObjects), func(current page) bool {
		for _, item := range current.items {
			if read, ok := missing[item.GetName()]; ok {
				read.Object = item
				delete(missing, item.GetName())
			}
		}
		return current.RemainingItemCount != nil && *current.RemainingItemCount <= int64(listedPerGet*len(missing))
	})
	if _, answered := Status(err); err != nil && (!answered || apierrors.IsUnauthorized(err)) {
		for _, read := range missing {
			read.Err = err
		}
	}
}

// ReadWhere reads the objects of a collection whose metadata keep accepts. That is cheaper than a list if they are few.
func (c *Client) ReadWhere(ctx context.Context, r Resource, namespace string, keep func(*unstructured.Unstructured) bool) ([]*unstructured.Unstructured, error) {
	listed, err := c.ListMetadata(ctx, r, namespace, "", keep)
	if err != nil {
		return nil, err
	}
	reads := make([]*Read, len(listed))
	for i, metadata := range listed {
		reads[i] = &Read{Resource: r, Namespace: metadata.GetNamespace(), Name: metadata.GetName()}
	}
	c.ReadAll(ctx, reads)
	var found []*unstructured.Unstructured
	for _, read := range reads {
		if read.Err == nil {
			found = append(found, read.Object)
		} else if !apierrors.IsNotFound(read.Err) {
			return nil, read.Err
		}
	}
	return found, nil
}
