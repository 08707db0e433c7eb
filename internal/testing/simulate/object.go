// Package simulate plays the API server's part for one object, so that tests of merging and ownership need no cluster.
// It runs the field manager that the server runs, and has no defaults, validation or webhooks unless a test adds them.
package simulate

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is one object on a server. A copy of the struct is an independent object, which is how to make a dry run.
type Object struct {
	// Now is the server's clock. It stands still unless a test moves it.
	Now time.Time
	// UID is the same for all objects, unless a test sets it before the first write.
	UID types.UID
	// Admit, if set, may change or refuse the outcome of each write, as defaults and webhooks do.
	Admit func(*unstructured.Unstructured) error

	kind *Kind
	live *unstructured.Unstructured
}

// began is when every object is created.
var began = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// New returns an object with no content and no owners. The first write fills it, as one that creates an object does.
func New(kind *Kind, name string) *Object {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(kind.GroupVersionKind)
	live.SetNamespace(metav1.NamespaceDefault)
	live.SetName(name)
	return &Object{Now: began, UID: "00000000-0000-0000-0000-000000000001", kind: kind, live: live}
}

// Get returns a copy of the object.
func (o *Object) Get() *unstructured.Unstructured { return o.live.DeepCopy() }

// DryRun returns a copy to write to instead of the object.
func (o *Object) DryRun() *Object { return new(*o) }

// Apply is server-side apply. config needs no apiVersion, kind or name.
func (o *Object) Apply(manager string, config map[string]any, force bool) error {
	applied := o.identified(config)
	if err := o.checkVersion(applied); err != nil {
		return err
	}
	result, err := o.kind.fieldManager.Apply(o.Get(), applied, manager, force)
	if err != nil {
		return err
	}
	return o.store(result)
}

// Update replaces the object, as a controller does. With no managedFields in content, the live ones carry on.
func (o *Object) Update(manager string, content map[string]any) error {
	updated := o.identified(content)
	if err := o.checkVersion(updated); err != nil {
		return err
	}
	result, err := o.kind.fieldManager.Update(o.Get(), updated, manager)
	if err != nil {
		return err
	}
	return o.store(result)
}

// JSONPatch takes anything that encodes as a list of operations.
func (o *Object) JSONPatch(manager string, operations any) error {
	text, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	patch, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return o.patch(manager, patch.Apply)
}

func (o *Object) patch(manager string, change func(live []byte) ([]byte, error)) error {
	live, err := o.live.MarshalJSON()
	if err != nil {
		return err
	}
	patched, err := change(live)
	if err != nil {
		return apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
	}
	var content map[string]any
	if err := utiljson.Unmarshal(patched, &content); err != nil {
		return err
	}
	return o.Update(manager, content)
}

func (o *Object) identified(content map[string]any) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	obj.SetGroupVersionKind(o.kind.GroupVersionKind)
	obj.SetNamespace(o.live.GetNamespace())
	obj.SetName(o.live.GetName())
	return obj
}

func (o *Object) checkVersion(written *unstructured.Unstructured) error {
	if version := written.GetResourceVersion(); version != "" && version != o.live.GetResourceVersion() {
		return apierrors.NewConflict(schema.GroupResource{Resource: o.kind.Kind}, o.live.GetName(), errors.New("the object has been modified"))
	}
	return nil
}

func (o *Object) store(result runtime.Object) error {
	obj, ok := result.(*unstructured.Unstructured)
	if !ok {
		return fmt.Errorf("the field manager returned a %T", result)
	}
	// The merge shares memory with its input.
	obj = obj.DeepCopy()
	dropNulls(obj.Object)
	dropEmptyMetadata(obj)
	if o.Admit != nil {
		if err := o.Admit(obj); err != nil {
			return err
		}
	}
	o.restamp(obj)
	version, _ := strconv.Atoi(o.live.GetResourceVersion())
	obj.SetResourceVersion(strconv.Itoa(version + 1))
	obj.SetUID(o.UID)
	obj.SetCreationTimestamp(metav1.NewTime(began))
	o.live = obj
	return nil
}

// restamp moves the times that the field manager has just taken from the real clock to the simulated one.
func (o *Object) restamp(obj *unstructured.Unstructured) {
	found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "managedFields")
	entries, _ := found.([]any)
	for _, entry := range entries {
		content, _ := entry.(map[string]any)
		text, _ := content["time"].(string)
		if stamped, err := time.Parse(time.RFC3339, text); err == nil && time.Since(stamped).Abs() < time.Hour {
			content["time"] = o.Now.UTC().Format(time.RFC3339)
		}
	}
}

func dropEmptyMetadata(obj *unstructured.Unstructured) {
	if len(obj.GetLabels()) == 0 {
		obj.SetLabels(nil)
	}
	if len(obj.GetAnnotations()) == 0 {
		obj.SetAnnotations(nil)
	}
}
