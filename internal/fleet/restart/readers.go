package restart

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
)

// Readers says who in one namespace reads which keys of its ConfigMaps and Secrets. The zero value knows of nobody.
type Readers struct {
	byConfig map[config][]reading
}

type config struct{ kind, name string }

// reading is one workload's use of a key. An empty key stands for all, those that are yet to be added included.
type reading struct {
	reader *unstructured.Unstructured
	key    string
	// byDriver marks a Secret that a volume's driver is given, and that no container sees.
	byDriver bool
}

// ReadersAmong looks through workloads and Pods. It leaves out those that are being deleted.
func ReadersAmong(objects []*unstructured.Unstructured) Readers {
	r := Readers{byConfig: map[config][]reading{}}
	for _, obj := range objects {
		if obj.GetDeletionTimestamp() != nil {
			continue
		}
		pod := view.Of(obj).Child("spec", "template", "spec")
		if obj.GetKind() == "Pod" {
			pod = view.Of(obj).Child("spec")
		}
		found := func(c config, key string) {
			if c.name != "" {
				r.byConfig[c] = append(r.byConfig[c], reading{reader: obj, key: key})
			}
		}
		containers := slices.Concat(pod.Children("initContainers"), pod.Children("containers"))
		for _, container := range containers {
			scanEnvironment(container, found)
		}
		for _, volume := range pod.Children("volumes") {
			scanVolume(volume, subPathsOf(volume.Text("name"), containers), found)
			if secret := driverSecretOf(volume); secret.name != "" {
				r.byConfig[secret] = append(r.byConfig[secret], reading{reader: obj, byDriver: true})
			}
		}
	}
	return r
}

// Of returns those who read one of the keys of a ConfigMap or Secret, sorted by kind and name.
func (r Readers) Of(ref object.Ref, keys []string) []*unstructured.Unstructured {
	found := map[string]*unstructured.Unstructured{}
	for _, use := range r.byConfig[config{ref.Kind, ref.Name}] {
		if use.isOf(keys) && !use.byDriver {
			found[NameOf(use.reader)] = use.reader
		}
	}
	var readers []*unstructured.Unstructured
	for _, name := range slices.Sorted(maps.Keys(found)) {
		readers = append(readers, found[name])
	}
	return readers
}

// CreatedBefore returns those readers of one ConfigMap or Secret that are certain to be older than a time.
func (r Readers) CreatedBefore(ref object.Ref, at time.Time) Readers {
	key := config{ref.Kind, ref.Name}
	older := slices.DeleteFunc(slices.Clone(r.byConfig[key]), func(use reading) bool {
		return !use.reader.GetCreationTimestamp().Time.Before(at.Truncate(time.Second))
	})
	return Readers{byConfig: map[config][]reading{key: older}}
}

func (r reading) isOf(keys []string) bool {
	return r.key == "" && len(keys) > 0 || slices.Contains(keys, r.key)
}

// driverSecretOf returns the Secret with which a volume is mounted. Its name is empty if there is none.
func driverSecretOf(volume view.Map) config {
	name := cmp.Or(volume.Text("csi", "nodePublishSecretRef", "name"), volume.Text("azureFile", "secretName"))
	// The other drivers, such as iscsi, flexVolume, cephfs and rbd, all spell it alike.
	for driver := range volume {
		name = cmp.Or(name, volume.Text(driver, "secretRef", "name"))
	}
	return config{"Secret", name}
}

func scanEnvironment(container view.Map, found func(config, string)) {
	for _, source := range container.Children("envFrom") {
		found(config{"ConfigMap", source.Text("configMapRef", "name")}, "")
		found(config{"Secret", source.Text("secretRef", "name")}, "")
	}
	for _, variable := range container.Children("env") {
		from := variable.Child("valueFrom")
		found(config{"ConfigMap", from.Text("configMapKeyRef", "name")}, from.Text("configMapKeyRef", "key"))
		found(config{"Secret", from.Text("secretKeyRef", "name")}, from.Text("secretKeyRef", "key"))
	}
}

// scanVolume takes the paths inside the volume that are mounted, or nil if any may be.
func scanVolume(volume view.Map, subPaths []string, found func(config, string)) {
	scan := func(c config, source view.Map) {
		items := source.Children("items")
		if len(items) == 0 && subPaths == nil {
			found(c, "")
		}
		if len(items) == 0 {
			// Each key is a file of the same name.
			for _, subPath := range subPaths {
				found(c, subPath)
			}
		}
		for _, item := range items {
			file := path.Clean(item.Text("path"))
			isMounted := func(subPath string) bool { return file == subPath || strings.HasPrefix(file, subPath+"/") }
			if subPaths == nil || slices.ContainsFunc(subPaths, isMounted) {
				found(c, item.Text("key"))
			}
		}
	}
	scan(config{"ConfigMap", volume.Text("configMap", "name")}, volume.Child("configMap"))
	scan(config{"Secret", volume.Text("secret", "secretName")}, volume.Child("secret"))
	for _, source := range volume.Children("projected", "sources") {
		scan(config{"ConfigMap", source.Text("configMap", "name")}, source.Child("configMap"))
		scan(config{"Secret", source.Text("secret", "name")}, source.Child("secret"))
	}
}

// subPathsOf is nil unless every mount of the volume names a fixed path in it. A sidecar that is injected later may mount a volume that nobody else does.
func subPathsOf(volume string, containers []view.Map) []string {
	var subPaths []string
	for _, container := range containers {
		for _, mount := range container.Children("volumeMounts") {
			if mount.Text("name") != volume {
				continue
			}
			// The kubelet keeps its own entries, such as ..data, beside the keys.
			subPath := path.Clean(mount.Text("subPath"))
			if subPath == "." || strings.HasPrefix(subPath, "..") {
				return nil
			}
			subPaths = append(subPaths, subPath)
		}
	}
	return subPaths
}
