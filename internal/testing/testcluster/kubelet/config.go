package kubelet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A source is a ConfigMap or Secret that a pod refers to, or one key of it.
type source struct {
	kind, name, key string
	optional        *bool
}

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
)

func envSources(spec corev1.Container) []source {
	var sources []source
	for _, from := range spec.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			sources = append(sources, source{configMapKind, ref.Name, "", ref.Optional})
		}
		if ref := from.SecretRef; ref != nil {
			sources = append(sources, source{secretKind, ref.Name, "", ref.Optional})
		}
	}
	for _, env := range spec.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			sources = append(sources, source{configMapKind, ref.Name, ref.Key, ref.Optional})
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			sources = append(sources, source{secretKind, ref.Name, ref.Key, ref.Optional})
		}
	}
	return sources
}

func (k *Kubelet) missingEnv(namespace string, spec corev1.Container) string {
	for _, s := range envSources(spec) {
		if cause := k.missing(namespace, s); cause != "" {
			return cause
		}
	}
	return ""
}

func (k *Kubelet) missingVolume(pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		if !mounts(pod, volume.Name) {
			continue
		}
		var cause string
		if ref := volume.ConfigMap; ref != nil {
			cause = k.missing(pod.Namespace, source{configMapKind, ref.Name, "", ref.Optional})
		} else if ref := volume.Secret; ref != nil {
			cause = k.missing(pod.Namespace, source{secretKind, ref.SecretName, "", ref.Optional})
		}
		if cause != "" {
			return fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, cause)
		}
	}
	return ""
}

// mounts reports whether any container uses a volume. A kubelet sets up no others.
func mounts(pod *corev1.Pod, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	})
}

// missing asks the server each time: a watch on every ConfigMap would weigh on benchmarks.
func (k *Kubelet) missing(namespace string, s source) string {
	if s.optional != nil && *s.optional {
		return ""
	}
	found, err := k.hasKey(namespace, s)
	switch {
	case err != nil:
		return singular(err)
	case s.key != "" && !found:
		return fmt.Sprintf("couldn't find key %s in %s %s/%s", s.key, s.kind, namespace, s.name)
	default:
		return ""
	}
}

func (k *Kubelet) hasKey(namespace string, s source) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*retry)
	defer cancel()
	if s.kind == secretKind {
		secret, err := k.client.Secrets(namespace).Get(ctx, s.name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		_, found := secret.Data[s.key]
		return found, nil
	}
	configMap, err := k.client.ConfigMaps(namespace).Get(ctx, s.name, metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	_, found := configMap.Data[s.key]
	return found, nil
}

// singular turns the server's `secrets "db" not found` into the kubelet's `secret "db" not found`.
func singular(err error) string {
	return strings.Replace(err.Error(), `s "`, ` "`, 1)
}
