package e2e

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A comparedKind is a kind on which kpatch and kubectl get the same patches.
type comparedKind struct {
	resource schema.GroupVersionResource
	original string
	// other has, at the same paths, values that the original might as well have. The patches are made of them.
	other string
}

// Entries are keyed by the first of these fields that they have. That is also how the server merges those lists.
var mergeKeys = []string{"mountPath", "containerPort", "port", "name"}

const gizmoDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gizmos.language.test},
 spec: {group: language.test, scope: Namespaced, names: {kind: Gizmo, plural: gizmos}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {
  type: object, properties: {spec: {type: object, properties: {
   size: {type: integer, default: 1}, note: {type: string, nullable: true},
   limits: {type: object, additionalProperties: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}},
   selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}},
   tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
   routes: {type: array, items: {type: object, properties: {host: {type: string}, weight: {type: integer, default: 100}, paths: {type: array, items: {type: string}}}}},
   members: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}, role: {type: string}}}},
   values: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}}]}}`

func comparedKinds() []comparedKind {
	const (
		metadata      = `metadata: {labels: {team: a, app.kubernetes.io/name: x}, annotations: {example.com/a: "1"}}`
		otherMetadata = `metadata: {labels: {team: b, tier: web}, annotations: {example.com/a: "2", note: "a: b"}}`
	)
	return []comparedKind{{
		resource: schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"},
		original: `{apiVersion: apps/v1, kind: Deployment, ` + metadata + `, spec: {paused: true, replicas: 2, selector: {matchLabels: {app: x}},
 strategy: {rollingUpdate: {maxSurge: 1}}, template: {metadata: {labels: {app: x}}, spec: {nodeSelector: {disk: ssd, zone: a},
  tolerations: [{key: a, operator: Exists}, {key: b, value: "1"}], imagePullSecrets: [{name: one}],
  volumes: [{name: tmp, emptyDir: {}}, {name: conf, configMap: {name: conf}}],
  containers: [{name: app, image: "app:1", args: [-v, "2", --port=80], env: [{name: A, value: "1"}, {name: B, value: "2"}, {name: C, valueFrom: {secretKeyRef: {name: s, key: k}}}],
    ports: [{containerPort: 53, protocol: UDP}, {containerPort: 80}], resources: {limits: {memory: 1Gi}}, volumeMounts: [{name: tmp, mountPath: /tmp}],
    livenessProbe: {httpGet: {port: 80}}}, {name: side, image: "side:1"}]}}}}`,
		other: `{` + otherMetadata + `, spec: {replicas: 0, minReadySeconds: 5, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}},
 template: {metadata: {annotations: {scrape: "true"}}, spec: {nodeSelector: {disk: hdd, pool: b}, serviceAccountName: runner, hostNetwork: false, securityContext: {runAsUser: 0},
  tolerations: [{key: c, effect: NoSchedule, operator: Exists}, {key: a, operator: Exists}], imagePullSecrets: [{name: two}, {name: one}],
  affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}]}},
  volumes: [{name: keys, secret: {secretName: keys}}, {name: conf, configMap: {name: other, items: [{key: a, path: a}]}}, {name: tmp, emptyDir: {sizeLimit: 1024Mi}}],
  initContainers: [{name: init, image: "init:1", command: [sh]}],
  containers: [{name: app, image: "app:2", args: [--debug, "2"], imagePullPolicy: Always,
    env: [{name: D, value: ""}, {name: B, value: "3"}, {name: A, value: "1"}, {name: E, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], envFrom: [{configMapRef: {name: env}}],
    ports: [{containerPort: 8080, name: web}, {containerPort: 53, name: dns}], resources: {limits: {cpu: 0.5}, requests: {memory: 1024}},
    volumeMounts: [{name: conf, mountPath: /etc/app, readOnly: true}], livenessProbe: {httpGet: {port: 81, path: /live}, periodSeconds: 3}},
   {name: proxy, image: "proxy:1", securityContext: {capabilities: {drop: [ALL]}}}, {name: side, image: "side:latest", env: [{name: A, value: x}]}]}}}}`,
	}, {
		resource: schema.GroupVersionResource{Version: "v1", Resource: "services"},
		original: `{apiVersion: v1, kind: Service, ` + metadata + `, spec: {selector: {app: x, tier: a},
 ports: [{name: http, port: 80, targetPort: 8080}, {name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53}]}}`,
		other: `{` + otherMetadata + `, spec: {selector: {app: z, track: stable}, sessionAffinity: ClientIP, publishNotReadyAddresses: true, internalTrafficPolicy: Local,
 externalIPs: [192.0.2.1, 192.0.2.2], ports: [{name: https, port: 443, targetPort: tls}, {name: web, port: 80, appProtocol: http}, {name: dns, port: 53, targetPort: 5353}]}}`,
	}, {
		resource: schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"},
		original: `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, ` + metadata + `,
 rules: [{apiGroups: [""], resources: [pods, services], verbs: [get, list]}, {apiGroups: [apps], resources: [deployments], verbs: [get]}]}`,
		other: `{` + otherMetadata + `, rules: [{apiGroups: [batch], resources: [jobs], verbs: [watch, get], resourceNames: [one]}, {apiGroups: [apps], resources: [deployments], verbs: [get]}]}`,
	}, {
		resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"},
		original: `{apiVersion: v1, kind: ConfigMap, ` + metadata + `, data: {a: "1", app.conf: "x = 1\n"}}`,
		other:    `{metadata: {labels: {team: b}, finalizers: [example.com/a, example.com/b]}, data: {a: "1", b: "", app.conf: "x = <2> & é\n", c: "yes"}, binaryData: {blob: AAE=}}`,
	}, {
		resource: schema.GroupVersionResource{Group: "language.test", Version: "v1", Resource: "gizmos"},
		original: `{apiVersion: language.test/v1, kind: Gizmo, ` + metadata + `, spec: {size: 3, note: a, limits: {cpu: 1}, selector: {a: b}, tags: [a, b],
 routes: [{host: a, paths: [/]}, {host: b, weight: 1}], members: [{name: ann, role: dev}, {name: bo}], values: {image: {tag: "1"}, list: [1, {a: b}], debug: true}}}`,
		other: `{` + otherMetadata + `, spec: {size: 0, note: b, limits: {cpu: 500m, memory: 1Gi}, selector: {c: d}, tags: [c, a],
 routes: [{host: c, paths: [/a, /b]}, {host: a, weight: 5}], members: [{name: cy, role: ops}, {name: ann, role: ops}], values: {image: latest, list: [], debug: {level: 1.5}, extra: {}}}}`,
	}}
}

// patchMaker makes random patches of kubectl's three types. Some are not valid, which both programs then have to say.
type patchMaker struct {
	*rand.Rand
	strategic bool
}

func (m patchMaker) oneIn(n int) bool { return m.IntN(n) == 0 }

// isFixed reports whether a key is one that no patch touches. A Deployment stays paused, so that its controller stays out of the comparison.
func isFixed(key string) bool {
	return slices.Contains([]string{"apiVersion", "kind", "paused", "matchLabels", "app"}, key)
}

func asMap(v any) map[string]any {
	content, _ := v.(map[string]any)
	return content
}

func asList(v any) []any {
	list, _ := v.([]any)
	return list
}

func sortedKeysOf(v any) []string { return slices.Sorted(maps.Keys(asMap(v))) }

func keyOfEntry(entry any) string {
	for _, key := range mergeKeys {
		if asMap(entry)[key] != nil {
			return key
		}
	}
	return ""
}

// fields returns part of a merge patch or a strategic merge patch, for a field that has the value live and might have other.
func (m patchMaker) fields(live, other any, depth int) any {
	switch other := other.(type) {
	case map[string]any:
		if live == nil && depth > 1 {
			return other
		}
		return m.keys(live, other, depth)
	case []any:
		return m.entries(asList(live), other, depth)
	}
	return other
}

func (m patchMaker) keys(live any, other map[string]any, depth int) map[string]any {
	patch := map[string]any{}
	for _, key := range sortedKeysOf(other) {
		if key == "spec" || key == "template" || m.IntN(len(other)+2) < 2 {
			patch[key] = m.fields(asMap(live)[key], other[key], depth+1)
		}
	}
	for _, key := range slices.Concat(sortedKeysOf(live), sortedKeysOf(other)) {
		if !isFixed(key) && !slices.Contains([]string{"metadata", "spec", "template", "containers"}, key) && m.oneIn(25) {
			patch[key] = nil
		}
	}
	if m.strategic && depth > 0 {
		m.addDirectives(patch, asMap(live))
	}
	return patch
}

func (m patchMaker) addDirectives(patch, live map[string]any) {
	mayLoseKeys := live["paused"] == nil && live["containers"] == nil && live["spec"] == nil && live["labels"] == nil
	switch choice := m.IntN(30); {
	case choice == 0 && mayLoseKeys:
		patch["$patch"] = []string{"replace", "delete"}[m.IntN(2)]
		return
	case choice < 3 && mayLoseKeys:
		kept := slices.DeleteFunc(sortedKeysOf(live), func(key string) bool { return !slices.Contains(mergeKeys, key) && m.oneIn(3) })
		patch["$retainKeys"] = slices.Concat(kept, sortedKeysOf(patch))
	}
	for _, name := range sortedKeysOf(live) {
		list := asList(live[name])
		_, patched := patch[name]
		switch {
		case len(list) == 0 || patched || !m.oneIn(8):
		case asMap(list[0]) == nil:
			patch["$deleteFromPrimitiveList/"+name] = []any{list[m.IntN(len(list))]}
		case keyOfEntry(list[0]) != "":
			var order []any
			for _, i := range m.Perm(len(list)) {
				order = append(order, map[string]any{keyOfEntry(list[0]): asMap(list[i])[keyOfEntry(list[0])]})
			}
			patch["$setElementOrder/"+name] = order
		}
	}
}

func (m patchMaker) entries(live, other []any, depth int) []any {
	patch := []any{}
	for _, i := range m.Perm(len(other)) {
		entry, key := other[i], keyOfEntry(other[i])
		same := slices.IndexFunc(live, func(old any) bool { return key != "" && asMap(old)[key] == asMap(entry)[key] })
		if m.strategic && same >= 0 {
			entry = m.keys(live[same], asMap(entry), depth+1)
			asMap(entry)[key] = asMap(other[i])[key]
		}
		if m.strategic && same < 0 && key != "" && m.oneIn(6) {
			// kubectl apply writes this into a new entry too, where nothing reads it.
			entry = maps.Clone(asMap(entry))
			asMap(entry)["$retainKeys"] = sortedKeysOf(entry)
		}
		if !m.oneIn(3) {
			patch = append(patch, entry)
		}
	}
	if m.strategic && len(live) > 0 && keyOfEntry(live[0]) != "" {
		switch old := live[m.IntN(len(live))]; m.IntN(8) {
		case 0, 1:
			patch = append(patch, map[string]any{keyOfEntry(old): asMap(old)[keyOfEntry(old)], "$patch": "delete"})
		case 2:
			patch = append(patch, map[string]any{"$patch": "replace"})
		}
	}
	return patch
}

// A pointee is the value at a JSON pointer.
type pointee struct {
	parent, step string
	value        any
	inList       bool
}

func (p pointee) pointer() string { return p.parent + "/" + p.step }

func pointees(v any, at string) []pointee {
	var all []pointee
	for _, key := range sortedKeysOf(v) {
		if !isFixed(key) {
			all = append(all, pointee{at, strings.NewReplacer("~", "~0", "/", "~1").Replace(key), asMap(v)[key], false})
		}
	}
	for i, entry := range asList(v) {
		all = append(all, pointee{at, strconv.Itoa(i), entry, true})
	}
	for _, p := range all {
		all = append(all, pointees(p.value, p.pointer())...)
	}
	return all
}

func (m patchMaker) operations(live, other map[string]any) []any {
	isFrame := func(p pointee) bool {
		return slices.Contains([]string{"metadata", "spec", "template"}, p.step) || p.pointer() == "/metadata/name"
	}
	there, candidates := slices.DeleteFunc(pointees(live, ""), isFrame), pointees(other, "")
	exists := map[string]bool{"": true}
	for _, p := range pointees(live, "") {
		exists[p.pointer()] = true
	}
	candidates = slices.DeleteFunc(candidates, func(p pointee) bool { return isFrame(p) || !exists[p.parent] })
	var operations []any
	for range 1 + m.IntN(3) {
		old, given := there[m.IntN(len(there))], candidates[m.IntN(len(candidates))]
		operation := map[string]any{"op": "add", "path": given.pointer(), "value": runtime.DeepCopyJSONValue(given.value)}
		switch choice := m.IntN(12); {
		case choice < 2:
			operation = map[string]any{"op": "remove", "path": old.pointer()}
		case choice == 2:
			operation = map[string]any{"op": "test", "path": old.pointer(), "value": old.value}
		case choice < 5 && old.inList:
			operation = map[string]any{"op": []string{"move", "copy"}[m.IntN(2)], "from": old.pointer(), "path": old.parent + []string{"/0", "/-"}[m.IntN(2)]}
		case choice < 8:
			operation["op"] = "replace"
		case choice < 10 && given.inList:
			operation["path"] = given.parent + "/-"
		}
		operations = append(operations, operation)
	}
	return operations
}
