package e2e

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/testing/twins"
)

// twinAdditions is filled by the files that test further forms of a patch, each with
//
//	var _ = addToTwins(func(subjects map[string]*twinKind) { ... })
//
// A seed names one history only for as long as the subjects stay the same.
var twinAdditions []func(map[string]*twinKind)

func addToTwins(add func(subjects map[string]*twinKind)) bool { //nolint:unparam // The result lets a file call it from a variable declaration.
	twinAdditions = append(twinAdditions, add)
	return true
}

// twinSubjects are small, so that the writers often meet in one field.
func twinSubjects() map[string]*twinKind {
	subjects := map[string]*twinKind{
		"containers": containerTwins(), "pod-lists": podListTwins(), "deployment": deploymentTwins(), "service": serviceTwins(),
		"binding": bindingTwins(), "configmap": configMapTwins(), "secret": secretTwins(), "custom": customTwins(),
		"selector": selectorTwins(), "shapes": shapeTwins(), "ignored": ignoredTwins(), "beside": besideTwins(),
	}
	for _, add := range twinAdditions {
		add(subjects)
	}
	return subjects
}

func inFree(pieces ...string) []string { return twins.Wrap("spec: {free: {", "}}", pieces...) }

func inTemplate(pieces ...string) []string { return twins.Wrap("template: {spec: {", "}}", pieces...) }

func inContainer(name string, pieces ...string) []string {
	return inTemplate(twins.Wrap("containers: [{name: "+name+", ", "}]", pieces...)...)
}

func inSpec(pieces ...string) []string { return twins.Wrap("spec: {", "}", pieces...) }

// podTemplate has a workload's fields and defaults, and no controller that would cost time.
func podTemplate(subject twins.Subject) *twinKind {
	subject.Base = inContainer("app", `image: "web:1"`)[0]
	subject.Keys = map[string]string{"containers": "name", "env": "name"}
	return &twinKind{subject, corev1.SchemeGroupVersion.WithResource("podtemplates"), "PodTemplate", corev1.PodTemplate{}}
}

func containerTwins() *twinKind {
	const app, side = "template/spec/containers/[app]", "template/spec/containers/[side]"
	return podTemplate(twins.Subject{
		CoOwned: inContainer("app", `image: "web:1"`)[0],
		Options: [][]string{
			inContainer("app", "env: [{name: E1, value: v#}]"), inContainer("app", "env: [{name: E2, value: v#}]"),
			inContainer("side", `image: "side:#"`, `image: "side:#", args: [-a#]`),
		},
		Edits: []string{
			"add " + app + "/env {name: C#, value: c}", "remove " + app + "/env/[C#]", "remove " + app + "/env/[E#]",
			"set " + app + "/env/[E#]/value v#", "set " + side + `/image "side:#"`,
		},
		Pieces: [][]string{
			inContainer("app", "env: [{name: E#, value: v#}]", "env: [{name: E#, $patch: delete}]", "env: [{name: C#, $patch: delete}]",
				"env: [{name: E2, value: v#}, {name: E1, value: v#}]", "env: null"),
			inContainer("side", `image: "side:#"`, `image: "side:#", args: [{$patch: merge}, -a#]`, "args: null", "$patch: delete",
				`image: "side:1", env: [{name: E#, value: v#}]`),
		},
	})
}

func podListTwins() *twinKind {
	const app = "template/spec/containers/[app]"
	return podTemplate(twins.Subject{
		AtomicMaps: []string{"nodeSelector"}, Linked: []string{app + "/readinessProbe"},
		Options: [][]string{
			inContainer("app", "args: [-a#, -z]", "args: [-a1, -a2]"),
			inTemplate("nodeSelector: {k#: v#}", "nodeSelector: {k1: v#, k2: v1}"),
			inTemplate("tolerations: [{key: t#, operator: Exists}]"),
			inContainer("app", "securityContext: {runAsUser: #}", "readinessProbe: {tcpSocket: {port: 8#}}", "resources: {limits: {cpu: '#'}}"),
		},
		Edits: []string{
			"add " + app + "/args -c#", "remove " + app + "/args/[-c#]", "remove " + app + "/args/[-z]",
			"set template/spec/nodeSelector/c# v#", "add template/spec/tolerations {key: c#, operator: Exists}",
		},
		Pieces: [][]string{
			inContainer("app", "args: [{$patch: merge}, -a#]", "args: [{$patch: delete, $value: -a#}]", "args: [{$patch: replace}, -a#]", "args: null"),
			inTemplate("nodeSelector: {$patch: merge, k#: v#}", "nodeSelector: {k#: null}", "nodeSelector: {$patch: replace, k#: v#}"),
			inTemplate("tolerations: [{$patch: merge}, {key: t#, operator: Exists}]", "tolerations: [{key: t#, $patch: delete}]"),
			inContainer("app", "securityContext: {runAsGroup: #}", "securityContext: {runAsUser: #}", "readinessProbe: {tcpSocket: {port: 8#}}", "readinessProbe: null",
				"resources: {limits: {memory: '#Mi'}}", "resources: {limits: {cpu: null}}"),
		},
	})
}

func deploymentTwins() *twinKind {
	return &twinKind{twins.Subject{
		// Paused, so that no pods start.
		Base: `spec: {paused: true, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1"}]}}}`,
		Keys: map[string]string{"containers": "name"}, Linked: []string{"spec/strategy"},
		Options: [][]string{
			inSpec("replicas: 1#"), inApp(`image: "web:#"`), inSpec("template: {metadata: {annotations: {a#: v#}}}"), inSpec("strategy: {rollingUpdate: {maxSurge: #}}"),
		},
		Edits: []string{"set spec/replicas 2#", `set spec/template/spec/containers/[app]/image "web:#"`, "set spec/template/metadata/annotations/c# v#"},
		Pieces: [][]string{
			inSpec("replicas: 1#", "replicas: null"), inApp(`image: "web:#"`),
			twins.Wrap("spec: {template: {metadata: {annotations: ", "}}}", "{a#: v#}", "{a#: null}", "null"),
			inSpec("strategy: {type: Recreate, rollingUpdate: null}", "strategy: {rollingUpdate: {maxSurge: #}}"),
		},
	}, appsv1.SchemeGroupVersion.WithResource("deployments"), "Deployment", appsv1.Deployment{}}
}

func serviceTwins() *twinKind {
	return &twinKind{twins.Subject{
		Base: "spec: {clusterIP: None, ports: [{name: web, port: 80}]}", Keys: map[string]string{"ports": "port"},
		Options: [][]string{inSpec("ports: [{name: p1, port: 81, targetPort: 900#}]"), inSpec("ports: [{name: p2, port: 82, appProtocol: v#}]")},
		Edits:   []string{"add spec/ports {name: c, port: 99}", "remove spec/ports/[99]", "set spec/ports/[81]/targetPort 900#"},
		Pieces: [][]string{inSpec(
			"ports: [{name: p1, port: 81, targetPort: 900#}]", "ports: [{name: p2, port: 82, appProtocol: v#}]", "ports: [{name: p3, port: 83}]",
			"ports: [{port: 8#, $patch: delete}]", "ports: [{port: 82, appProtocol: null}]",
		)},
	}, corev1.SchemeGroupVersion.WithResource("services"), "Service", corev1.Service{}}
}

func bindingTwins() *twinKind {
	user := func(name string) string {
		return "{apiGroup: rbac.authorization.k8s.io, kind: User, name: " + name + "}"
	}
	return &twinKind{twins.Subject{
		Base:    "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}",
		Options: [][]string{{"subjects: [" + user("alice") + ", " + user("u#") + "]", "subjects: [" + user("u#") + "]"}},
		Edits:   []string{"add subjects " + user("c#"), "remove subjects/[{apiGroup:rbac.authorization.k8s.io,kind:User,name:c#}]"},
		Pieces: [][]string{{
			"subjects: [{$patch: merge}, {kind: User, name: u#}]", "subjects: [{name: u#, $patch: delete}]", "subjects: [{name: c#, $patch: delete}]",
			"subjects: [{$patch: replace}, " + user("u#") + "]",
		}},
	}, rbacv1.SchemeGroupVersion.WithResource("rolebindings"), "RoleBinding", rbacv1.RoleBinding{}}
}

func configMapTwins() *twinKind {
	return &twinKind{twins.Subject{
		Base: "data: {k0: v1}", CoOwned: "data: {k0: v1}",
		Options: [][]string{{"data: {k1: v#}"}, {"data: {k2: v#}"}, {"metadata: {labels: {l#: v#}}"}, {"metadata: {annotations: {a#: v#}}"}},
		Edits:   []string{"set data/k# v#", "remove data/k#", "set metadata/labels/l# v#", "set metadata/annotations/a# v#"},
		Pieces: slices.Concat(metadataPieces(), [][]string{
			{"data: {k#: v#}", "data: {k#: null}", "data: {k0: v#, k3: v#}", "data: {k2: null, k3: v#}", "data: {$patch: replace, k#: v#}", "data: null"},
		}),
	}, corev1.SchemeGroupVersion.WithResource("configmaps"), "ConfigMap", corev1.ConfigMap{}}
}

func secretTwins() *twinKind {
	return &twinKind{twins.Subject{
		Base: "data: {k0: AAA1}", CoOwned: "data: {k0: AAA1}",
		Options: [][]string{{"data: {k1: AAA#}"}, {"data: {k2: AAA#}"}, {"stringData: {s: plain#}"}},
		Edits:   []string{"set data/k# AAA#", "remove data/k#"},
		Pieces:  [][]string{{"data: {k#: AAA#}", "data: {k#: null}", "data: {k1: null, k3: AAA#}", "data: {s: AAA#}", "data: {$patch: replace, k#: AAA#}"}},
		Forms:   []twins.Patch{{Text: "stringData: {k1: plain#}", Touches: []string{"data/k1"}}},
	}, corev1.SchemeGroupVersion.WithResource("secrets"), "Secret", corev1.Secret{}}
}

func customTwins() *twinKind {
	return &twinKind{twins.Subject{
		Base: "spec: {size: 1}", CoOwned: "spec: {size: 1}", Keys: map[string]string{"keyed": "name", "set": ""},
		Options: [][]string{
			inSpec("mode: m2", "mode: m3"), inSpec("plain: [x#, z]"), inSpec("set: [s#, z]"), inSpec("keyed: [{name: n1, value: #}]", "keyed: [{name: n#}, {name: z}]"),
			inSpec("free: {f#: #}", "free: {deep: {f#: #}}"),
		},
		Edits: []string{"add spec/plain c#", "remove spec/plain/[z]", "add spec/set c#", "add spec/keyed {name: c#}", "set spec/free/c# #"},
		Pieces: [][]string{
			inSpec("size: #", "mode: m#", "mode: null"),
			inSpec("plain: [{$patch: merge}, x#]", "plain: [{$patch: delete, $value: x#}]", "plain: [{$patch: replace}, x#]", "plain: null"),
			inSpec("set: [s#]", "set: [{$patch: delete, $value: s#}]", "set: [{$patch: replace}, s#]"),
			inSpec("keyed: [{name: n#, value: #}]", "keyed: [{name: n#, $patch: delete}]", "keyed: [{name: n#, value: null}]"),
			inSpec("free: {f#: #}", "free: {f#: null}", "free: {deep: {f#: #}}", "free: null"),
		},
	}, schema.GroupVersionResource{Group: "history.test", Version: "v1", Resource: "gadgets"}, "Gadget", nil}
}

// selectorTwins has all patches meet in one atomic map.
func selectorTwins() *twinKind {
	return &twinKind{twins.Subject{
		Base: "spec: {clusterIP: None}", AtomicMaps: []string{"selector"},
		Options: [][]string{inSpec("selector: {k#: v#}", "selector: {k1: v#, k2: v1}")}, Edits: []string{"set spec/selector/c# v#"},
		Pieces: [][]string{inSpec("selector: null", "selector: {$patch: merge, k#: v#}", "selector: {k#: null}", "selector: {$patch: replace, k#: v#}")},
	}, corev1.SchemeGroupVersion.WithResource("services"), "Service", corev1.Service{}}
}

// shapeTwins has all patches meet in one free-form field, whose type they and the owner keep changing.
func shapeTwins() *twinKind {
	kind := customTwins()
	kind.Subject = twins.Subject{
		Base: "spec: {free: {kept: 1}}", Linked: []string{"spec/free/shape"}, Edits: []string{"set spec/free/kept #"},
		Options: [][]string{inFree("shape: {c#: v#}", "shape: {c1: {d#: v#}}", "shape: v#", "shape: [v#]")},
		Pieces: [][]string{inFree(
			"shape: null", "shape: v#", "shape: [v#]", "shape: {c#: v#}", "shape: {c1: {d#: v#}}", "shape: {c1: null}", "shape: {$patch: replace, c#: v#}",
		)},
	}
	return kind
}

// ignoredTwins has Flux ignore a field with a default, a required one and a list, while their values in the source go on changing.
func ignoredTwins() *twinKind {
	const app = "/template/spec/containers/0"
	kind := podTemplate(twins.Subject{
		Options: [][]string{inContainer("app", `image: "web:#"`), inTemplate("terminationGracePeriodSeconds: #"), inContainer("app", "env: [{name: E1, value: v#}]")},
		Edits:   []string{"set template/spec/terminationGracePeriodSeconds 2#", `set template/spec/containers/[app]/image "web:2#"`},
		Pieces: [][]string{
			inContainer("app", `image: "web:1#"`), inTemplate("terminationGracePeriodSeconds: 1#"),
			inContainer("app", "args: [{$patch: merge}, -a#]"), inContainer("app", "env: [{name: E#, value: v#}]"),
		},
	})
	kind.Base = `template: {spec: {terminationGracePeriodSeconds: 5, containers: [{name: app, image: "web:1", args: [-z]}]}}`
	kind.Ignored = []string{"/template/spec/terminationGracePeriodSeconds", app + "/image", app + "/args"}
	return kind
}

// besideTwins is the custom resource under the name of a kind whose records live beside it.
func besideTwins() *twinKind {
	kind := customTwins()
	kind.Beside, kind.kind = true, "PushSecret"
	kind.resource = schema.GroupVersionResource{Group: "external-secrets.io", Version: "v1", Resource: "pushsecrets"}
	return kind
}
