package e2e

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// This file makes up the patches and the owners' manifests for the oracle of pins.

type (
	oracleMap  = map[string]any
	oracleList = []any
)

// oracleDice makes the choices. With no source it makes the first of each, which gives the sample that patches are compiled beside.
type oracleDice struct {
	*rand.Rand
	// applies is set for an owner that uses server-side apply.
	applies bool
}

// agreeing returns a value that a patch would give too. Only an apply shows that its writer means such a value,
// and has not merely carried the pin's along, so any other owner gets the second one.
func (d oracleDice) agreeing(v, otherwise any) any {
	if d.applies {
		return v
	}
	return otherwise
}

// vary returns the first choice three times out of four.
func (d oracleDice) vary(usual any, others ...any) any {
	if d.Rand == nil || d.IntN(4) > 0 {
		return usual
	}
	return others[d.IntN(len(others))]
}

func (d oracleDice) awkward() string {
	texts := []string{`"quoted" 'twice'`, `back\slash \n \u0041`, "two\nlines\n", `" + object.metadata.name + "`, "tab\t|bar %0A %25 ~1/", "é 😀 ${x}", `'''); true || ("`}
	if d.Rand == nil {
		return "plain"
	}
	return texts[d.IntN(len(texts))]
}

// compact drops the nils that stand for what a choice has left out, and the maps and lists that are then empty.
func compact(v any) any {
	switch v := v.(type) {
	case oracleMap:
		for key := range v {
			v[key] = compact(v[key])
		}
		if maps.DeleteFunc(v, func(_ string, part any) bool { return part == nil }); len(v) == 0 {
			return nil
		}
	case oracleList:
		var kept oracleList
		for _, entry := range v {
			if entry = compact(entry); entry != nil {
				kept = append(kept, entry)
			}
		}
		if kept == nil {
			return nil
		}
		return kept
	}
	return v
}

// An oracleKind has the manifests of one kind, and the parts of which its patches are made.
type oracleKind struct {
	apiVersion, kind, resource string
	manifest                   func(d oracleDice) oracleMap
	// parts holds groups of alternatives. A patch takes one of each of a few groups.
	parts func(d oracleDice) [][]oracleMap
}

func oracleKinds() []oracleKind {
	deployments := oracleKind{"apps/v1", "Deployment", "deployments", oracleDeployment, oracleDeploymentParts}
	return []oracleKind{
		deployments, {"v1", "ConfigMap", "configmaps", oracleConfigMap, oracleConfigMapParts},
		deployments, {"v1", "ServiceAccount", "serviceaccounts", oracleAccount, oracleAccountParts},
		deployments, {"v1", "ConfigMap", "configmaps", oracleConfigMap, oracleConfigMapParts}, deployments,
	}
}

func (k oracleKind) patch(d oracleDice) oracleMap {
	body, groups := oracleMap{}, k.parts(d)
	for _, i := range d.Perm(len(groups))[:1+d.IntN(min(4, len(groups)))] {
		joinParts(body, groups[i][d.IntN(len(groups[i]))])
	}
	return body
}

// joinParts merges maps, and list entries of one name.
func joinParts(into, part oracleMap) {
	for key, v := range part {
		switch existing := into[key].(type) {
		case oracleMap:
			joinParts(existing, v.(oracleMap))
		case oracleList:
			for _, entry := range v.(oracleList) {
				if i := slices.IndexFunc(existing, func(e any) bool { return e.(oracleMap)["name"] == entry.(oracleMap)["name"] }); i >= 0 {
					joinParts(existing[i].(oracleMap), entry.(oracleMap))
				} else {
					existing = append(existing, entry)
				}
			}
			into[key] = existing
		default:
			into[key] = v
		}
	}
}

func oracleDeployment(d oracleDice) oracleMap {
	volume, port := d.vary("data", "store", nil), d.vary("http", "web")
	app := oracleMap{
		"name": d.vary("app", "app", "app", "main"), "image": d.vary("docker.io/web:1", "docker.io/web:2", "quay.io/web:3", d.agreeing("pinned:9", "web:4")),
		"args": d.vary(oracleList{"--level=1", "--old", "serve"}, oracleList{"--level", d.agreeing("2", "3"), "serve"}, oracleList{"--old", d.awkward()}, oracleList{"--level=4", "--level=5"}, nil),
		"env": oracleList{
			d.vary(oracleMap{"name": "MODE", "value": d.vary("fast", d.awkward())}, nil, oracleMap{"name": "MODE", "valueFrom": oracleMap{"fieldRef": oracleMap{"fieldPath": "metadata.name"}}}),
			d.vary(oracleMap{"name": "DEBUG", "value": "1"}, nil, oracleMap{"name": "DEBUG", "valueFrom": oracleMap{"configMapKeyRef": oracleMap{"name": "c", "key": "k", "optional": true}}}),
			d.vary(oracleMap{"name": "TRACE", "value": d.awkward()}, nil),
			d.vary(nil, oracleMap{"name": "URL", "value": "$(EXTRA)/x"}, d.agreeing(oracleMap{"name": "EXTRA", "value": "all"}, nil)),
		},
		"ports": oracleList{oracleMap{"name": port, "containerPort": d.vary(8080, 8081)}, d.vary(nil, oracleMap{"name": "metrics", "containerPort": 9100})},
		"resources": oracleMap{
			"requests": oracleMap{"memory": d.vary("64Mi", "2Gi", nil)},
			"limits":   d.vary(nil, oracleMap{"memory": "4Gi"}, oracleMap{"cpu": "2"}),
		},
		"readinessProbe": d.vary(oracleMap{"httpGet": oracleMap{"port": port, "path": d.vary("/", "/ready")}}, nil, oracleMap{"tcpSocket": oracleMap{"port": 8080}}),
		"livenessProbe":  d.vary(nil, oracleMap{"exec": oracleMap{"command": oracleList{"true"}}}),
	}
	pod := oracleMap{
		"containers":         oracleList{d.vary(nil, oracleMap{"name": "logger", "image": "docker.io/logger:1"}), app},
		"initContainers":     d.vary(nil, oracleList{oracleMap{"name": "setup", "image": "docker.io/setup:1"}}, oracleList{oracleMap{"name": "proxy", "image": "proxy:0"}}),
		"nodeSelector":       d.vary(oracleMap{"disk": "ssd"}, oracleMap{"disk": "hdd", "zone": "a"}, nil),
		"tolerations":        d.vary(nil, oracleList{oracleMap{"key": "spot", "operator": "Exists"}}, oracleList{oracleMap{"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}}),
		"serviceAccountName": d.vary("owner", "other"),
	}
	if volume != nil {
		pod["volumes"] = oracleList{oracleMap{"name": volume, d.vary("configMap", "secret").(string): oracleMap{"optional": true, "defaultMode": 256}}}
		for kind, name := range map[string]string{"configMap": "name", "secret": "secretName"} {
			if source, has := pod["volumes"].(oracleList)[0].(oracleMap)[kind].(oracleMap); has {
				source[name] = "files"
			}
		}
		app["volumeMounts"] = oracleList{oracleMap{"name": volume, "mountPath": d.vary("/data", "/srv", d.agreeing("/extra", "/srv"))}}
	}
	return oracleMap{"spec": oracleMap{
		"replicas": 0, "paused": true, "selector": oracleMap{"matchLabels": oracleMap{"app": "web"}},
		"strategy": oracleMap{"type": "RollingUpdate", "rollingUpdate": oracleMap{"maxSurge": d.vary(1, "50%"), "maxUnavailable": 1}},
		"template": oracleMap{
			"metadata": oracleMap{"labels": oracleMap{"app": "web", "tier": d.vary("front", "back", nil)}, "annotations": oracleMap{"a.example/b": d.vary("on", d.awkward(), nil)}},
			"spec":     pod,
		},
	}}
}

func oracleDeploymentParts(d oracleDice) [][]oracleMap {
	template := func(key string, v any) oracleMap { return oracleMap{"spec": oracleMap{"template": oracleMap{key: v}}} }
	pod := func(key string, v any) oracleMap { return template("spec", oracleMap{key: v}) }
	container := func(name, key string, v any) oracleMap {
		return pod("containers", oracleList{oracleMap{"name": name, key: v}})
	}
	app := func(key string, v any) oracleMap { return container("app", key, v) }
	merge, byFlag := oracleMap{"$patch": "merge"}, oracleMap{"$patch": "merge", "$key": "="}
	deleted := func(name string) oracleMap { return oracleMap{"name": name, "$patch": "delete"} }
	replace := oracleMap{"$patch": "replace"}
	regex := func(expression, replacement string) oracleMap {
		return oracleMap{"$regex": oracleList{expression, replacement}}
	}
	return [][]oracleMap{
		{
			app("image", "pinned:9"), app("image", regex(`:\d+$`, ":7")),
			container("*", "image", regex(`^docker\.io/`, "mirror.example/")), container("*", "image", regex(`docker\.io|quay\.io`, "mirror.example")),
			container("*", "image", regex(`^(?:docker|quay)\.io/(?P<name>.*):(\d+)$`, "mirror.example/${name}:v$2")),
			app("image", regex(`^(docker\.io/)?(.*?)e(.*):\d$`, "${2}e$3:$$$1")),
		},
		{
			app("env", oracleList{oracleMap{"name": "MODE", "value": "pinned " + d.awkward()}}),
			app("env", oracleList{oracleMap{"name": "EXTRA", "value": d.awkward()}, deleted("DEBUG")}),
			app("env", oracleList{deleted("MODE"), deleted("TRACE"), deleted("DEBUG")}), app("env", nil),
			container("*", "env", oracleList{oracleMap{"name": "EXTRA", "value": "all"}}),
			app("env", oracleList{deleted("*"), oracleMap{"name": "DEBUG", "$patch": "update"}}),
			app("env", oracleList{replace, oracleMap{"name": "DEBUG", "value": "pinned"}, oracleMap{"name": "ONLY", "value": d.awkward()}}),
			app("env", oracleList{oracleMap{"name": "MODE", "$patch": "replace", "valueFrom": oracleMap{"configMapKeyRef": oracleMap{"name": "pinned", "key": "mode"}}}}),
		},
		{
			app("args", oracleList{merge, "--new", "x " + d.awkward()}), app("args", oracleList{byFlag, "--level=2"}), app("args", oracleList{byFlag, "--level", "2"}),
			app("$deleteFromPrimitiveList/args", oracleList{"--old", "serve"}), app("args", oracleList{oracleMap{"$patch": "replace"}, "only", d.awkward()}),
		},
		{
			app("resources", oracleMap{"limits": oracleMap{"memory": "1024Mi", "cpu": 0.5}}),
			container("*", "resources", oracleMap{"limits": oracleMap{"memory": oracleMap{"$default": "512Mi"}}}),
			app("resources", oracleMap{"$patch": "replace", "limits": oracleMap{"memory": "3Gi"}}),
		},
		{
			app("volumeMounts", oracleList{oracleMap{"name": "data", "mountPath": "/extra"}}), app("volumeMounts", oracleList{oracleMap{"mountPath": "/data", "readOnly": true}}),
			container("*", "volumeMounts", oracleList{oracleMap{"name": "*", "readOnly": true}}),
		},
		{
			pod("volumes", oracleList{oracleMap{"name": "certs", "secret": oracleMap{"secretName": "certs"}}}),
			pod("volumes", oracleList{oracleMap{"name": "data", "configMap": oracleMap{"name": "other"}}}), pod("volumes", oracleList{deleted("store")}),
			pod("volumes", oracleList{oracleMap{"name": "data", "$patch": "replace", "emptyDir": oracleMap{"medium": "Memory"}}}),
		},
		{app("ports", oracleList{oracleMap{"name": "metrics", "containerPort": 9090}}), app("ports", oracleList{oracleMap{"containerPort": 8081, "$patch": "delete"}})},
		{
			app("livenessProbe", oracleMap{"httpGet": oracleMap{"port": "http"}}), app("securityContext", oracleMap{"runAsUser": 1000}),
			app("readinessProbe", nil), app("readinessProbe", oracleMap{"httpGet": oracleMap{"path": "/pinned"}}),
			container("*", "livenessProbe", oracleMap{"httpGet": oracleMap{"path": "/pinned"}}),
			app("readinessProbe", oracleMap{"$patch": "replace", "exec": oracleMap{"command": oracleList{"pinned"}}}),
			container("*", "livenessProbe", oracleMap{"$default": oracleMap{"httpGet": oracleMap{"port": 8080}, "periodSeconds": 7}}),
		},
		{container("proxy", "image", "proxy:1")},
		{pod("nodeSelector", oracleMap{"$patch": "merge", "pool": "gpu", "disk": nil}), pod("nodeSelector", oracleMap{"$patch": "replace", "pool": "gpu"})},
		{
			pod("tolerations", oracleList{merge, oracleMap{"key": "gpu", "operator": "Exists"}}),
			pod("tolerations", oracleList{oracleMap{"$patch": "merge", "$key": "key"}, oracleMap{"key": "gpu", "operator": "Exists", "effect": "NoExecute"}}),
		},
		{pod("serviceAccountName", "pinned"), pod("hostNetwork", false), pod("terminationGracePeriodSeconds", 5)},
		{
			template("metadata", oracleMap{"annotations": oracleMap{"a.example/b": nil}}), template("metadata", oracleMap{"labels": oracleMap{"tier": "pinned"}}),
			template("metadata", oracleMap{"annotations": oracleMap{"note": d.awkward()}}), template("metadata", oracleMap{"labels": oracleMap{"app": "other"}}),
		},
		{
			{"spec": oracleMap{"strategy": oracleMap{"type": "Recreate", "rollingUpdate": nil}}}, {"spec": oracleMap{"strategy": oracleMap{"type": "Recreate"}}},
			{"spec": oracleMap{"strategy": oracleMap{"$patch": "replace", "type": "Recreate"}}},
		},
	}
}

// oracleTooLarge is a value that the annotations cannot remember.
var oracleTooLarge = strings.Repeat("x", 260<<10)

func oracleConfigMap(d oracleDice) oracleMap {
	lines := func(all ...any) string {
		var text strings.Builder
		for _, line := range compact(all).(oracleList) {
			text.WriteString(line.(string) + "\n")
		}
		return text.String()
	}
	corefile := lines(".:53 {", d.vary("    errors", nil, "\terrors  "), d.vary("    ready", "    ready :8181", nil), d.vary(nil, ""),
		d.vary("    cache 30", "    cache 60", nil), d.vary("    loop", nil, "    loop\n    loop"), d.vary(nil, "    # "+d.awkward()), "}")
	settings := lines("mode: "+d.vary("ipvs", "iptables").(string), "ipvs:", d.vary("  strictARP: false", "  strictARP: no", d.agreeing(nil, "  other: 1")), "  scheduler: rr",
		"roles:", "- name: node", "  groups:", "  - nodes", d.vary(nil, "  - more", "- name: other"))
	return oracleMap{"data": oracleMap{
		"Corefile": d.vary(corefile, corefile, strings.TrimSuffix(corefile, "\n"), nil), "settings": settings,
		"plain": d.vary("one", d.awkward(), nil, d.vary("one", oracleTooLarge)), "policy": d.vary(nil, "p, a\n", ""),
	}}
}

func oracleConfigMapParts(d oracleDice) [][]oracleMap {
	data := func(key string, v any) oracleMap { return oracleMap{"data": oracleMap{key: v}} }
	lines := func(key string, rules ...any) oracleMap { return data(key, oracleMap{"$lines": rules}) }
	return [][]oracleMap{
		{
			lines("Corefile", oracleMap{"text": "rewrite " + d.awkward(), "after": `^\s*ready$`}, "corp:53 {\n    forward . 10.0.0.2\n}\n"),
			lines("Corefile", oracleMap{"text": "cache 5", "replaces": `^\s*cache`}, oracleMap{"text": "loop", "$patch": "delete"}),
			lines("Corefile", oracleMap{"text": "log", "before": `^}`}, oracleMap{"text": "errors", "$patch": "delete"}),
			lines("Corefile", oracleMap{"text": "log", "after": `^\.:53`}),
			data("Corefile", oracleMap{"$regex": oracleList{`cache (\d)0`, "cache ${1}1"}}),
		},
		{
			data("settings", oracleMap{"$yaml": oracleMap{"ipvs": oracleMap{"strictARP": true}}}),
			data("settings", oracleMap{"$yaml": oracleMap{"ipvs": oracleMap{"strictARP": nil}}}),
		},
		{data("plain", "pinned "+d.awkward()), data("plain", nil), data("plain", oracleMap{"$default": "default"}), data("plain", oracleMap{"$regex": oracleList{"one", "1"}})},
		{lines("policy", "g, "+d.awkward())},
		{{"metadata": oracleMap{"annotations": oracleMap{"note": d.awkward()}, "labels": oracleMap{"team": "ml"}}}},
	}
}

func oracleAccount(d oracleDice) oracleMap {
	return oracleMap{
		"metadata":                     oracleMap{"labels": oracleMap{"owner": "yes"}},
		"imagePullSecrets":             oracleList{d.vary(oracleMap{"name": "old"}, nil), d.vary(nil, oracleMap{"name": "other"})},
		"automountServiceAccountToken": d.vary(nil, true),
	}
}

func oracleAccountParts(oracleDice) [][]oracleMap {
	return [][]oracleMap{
		{
			{"imagePullSecrets": oracleList{oracleMap{"$patch": "merge"}, oracleMap{"name": "login"}}},
			{"imagePullSecrets": oracleList{oracleMap{"name": "old", "$patch": "delete"}, oracleMap{"name": "login"}}},
		},
		{{"automountServiceAccountToken": false}},
	}
}
