package patchset

import (
	"context"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
)

// Clusters store these spellings.
const (
	namePrefix = "kpatch-set-"
	setLabel   = "kpatch.io/patch-set"
	dataKey    = "objects"
	manager    = "kpatch"
)

// maxSize is what a ConfigMap holds.
const maxSize = 1<<20 - len(dataKey)

// CheckName refuses a name that could not be part of a ConfigMap's name and the value of a label.
func CheckName(name string) error {
	if len(validation.IsDNS1123Subdomain(name))+len(validation.IsValidLabelValue(name)) > 0 {
		return problem.New(problem.Invalid, "a patch set's name takes up to 63 lower-case letters, digits, - and ., and starts and ends with a letter or digit")
	}
	return nil
}

// IsInventory reports whether an object, or its metadata, is the inventory of a set.
func IsInventory(obj *unstructured.Unstructured) bool {
	name, prefixed := strings.CutPrefix(obj.GetName(), namePrefix)
	return prefixed && obj.GetKind() == "ConfigMap" && obj.GetLabels()[setLabel] == name
}

// A store keeps a set's inventory in a ConfigMap.
type store struct {
	client          *cluster.Client
	namespace, name string
}

// A version is one read of an inventory. configMap is nil if the set has none.
type version struct {
	configMap *unstructured.Unstructured
	objects   inventory
}

func configMaps() cluster.Resource {
	resource, _ := cluster.ResolveStable("configmaps")
	return resource
}

func (s store) String() string {
	return fmt.Sprintf("the inventory of patch set %s (ConfigMap %s%s in namespace %s)", s.name, namePrefix, s.name, s.namespace)
}

func (s store) read(ctx context.Context) (version, error) {
	configMap, err := s.client.Get(ctx, configMaps(), s.namespace, namePrefix+s.name)
	switch {
	case apierrors.IsNotFound(err):
		return version{objects: inventory{}}, nil
	case err != nil:
		return version{}, fmt.Errorf("read %s: %w", s, err)
	case !IsInventory(configMap):
		return version{}, problem.New(problem.Conflict, "%s lacks the label %s=%s, so it may be somebody else's; give the set another name", s, setLabel, s.name)
	}
	objects, err := decode(view.Of(configMap).Text("data", dataKey))
	if err != nil {
		return version{}, problem.New(problem.Failed, "%s %w; to forget the objects that the input no longer names, delete it", s, err)
	}
	return version{configMap, objects}, nil
}

// write stores objects in the place of the version that was read. It reports stale if another run has written since.
func (s store) write(ctx context.Context, read version, objects inventory, dryRun bool) (stale bool, err error) {
	text, options := objects.encode(), cluster.WriteOptions{Manager: manager, DryRun: dryRun}
	switch {
	case len(text) > maxSize:
		return false, problem.New(problem.Invalid, "%s cannot hold the names of %d objects in 1 MiB; divide the patches into several sets", s, len(objects))
	case read.configMap == nil && len(objects) == 0, read.configMap != nil && text == read.objects.encode():
		return false, nil
	case read.configMap == nil:
		_, err = s.client.Create(ctx, configMaps(), s.newConfigMap(text), options)
	case len(objects) == 0:
		only := &metav1.Preconditions{UID: new(read.configMap.GetUID()), ResourceVersion: new(read.configMap.GetResourceVersion())}
		err = s.client.Delete(ctx, configMaps(), s.namespace, namePrefix+s.name, only, dryRun)
		if apierrors.IsForbidden(err) {
			err = s.replace(ctx, read, text, options)
		}
	default:
		err = s.replace(ctx, read, text, options)
	}
	if err != nil {
		stale = apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && read.configMap != nil
		return stale, fmt.Errorf("write %s: %w", s, err)
	}
	return false, nil
}

func (s store) replace(ctx context.Context, read version, text string, options cluster.WriteOptions) error {
	_, err := s.client.Patch(ctx, configMaps(), s.namespace, namePrefix+s.name, []cluster.Operation{
		{Op: "replace", Path: "/metadata/resourceVersion", Value: read.configMap.GetResourceVersion()},
		{Op: "add", Path: "/data/" + dataKey, Value: text},
	}, options)
	return err
}

func (s store) newConfigMap(text string) *unstructured.Unstructured {
	configMap := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{dataKey: text}}}
	configMap.SetNamespace(s.namespace)
	configMap.SetName(namePrefix + s.name)
	configMap.SetLabels(map[string]string{setLabel: s.name})
	return configMap
}

// update reads, edits and writes the inventory, and starts over whenever another run has written in between.
func (s store) update(ctx context.Context, dryRun bool, edit func(inventory) error) (staleErr error) {
	for range cluster.Attempts(ctx, 0) {
		read, err := s.read(ctx)
		if err != nil {
			return err
		}
		objects := maps.Clone(read.objects)
		if err := edit(objects); err != nil {
			return err
		}
		stale, err := s.write(ctx, read, objects, dryRun)
		if !stale {
			return err
		}
		staleErr = err
	}
	return staleErr
}
