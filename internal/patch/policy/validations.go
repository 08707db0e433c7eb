package policy

import (
	"slices"

	"kpatch.io/kpatch/internal/kinds"
)

// CEL cannot run the server's validation. This file has the rules that a patch and an owner's change most often break between them.

// A rule is a check, with the fields that can make it fail.
type rule struct {
	fields []string
	reason string
	fails  expr
}

// validations has a rule only if the pin changes its fields, so that it does not lapse for a flaw of the owner's that the server lets pass.
func (sc script) validations() []check {
	var checks []check
	var rules []rule
	if template := kinds.PodTemplate(sc.kind); template != nil {
		rules = slices.Concat(podRules(incoming.getOr(emptyMap, append(template, "spec")...)), workloadRules(template))
	}
	switch spec := incoming.getOr(emptyMap, "spec"); sc.kind.String() {
	case "Service":
		rules = serviceRules()
	case "PodDisruptionBudget.policy":
		rules = []rule{{[]string{"spec"}, "both minAvailable and maxUnavailable", count(spec, "minAvailable", "maxUnavailable").is("2")}}
	case "HorizontalPodAutoscaler.autoscaling":
		rules = []rule{{[]string{"spec"}, "maxReplicas below minReplicas", spec.getOr("0", "maxReplicas").below(spec.getOr("1", "minReplicas"))}}
	case "ConfigMap":
		isInData := func(key expr) expr { return key.in(incoming.getOr(emptyMap, "data")) }
		rules = []rule{{[]string{"data", "binaryData"}, "a key in both data and binaryData", incoming.getOr(emptyMap, "binaryData").exists("key", isInData)}}
	}
	for _, r := range rules {
		if sc.slots.touch(r.fields...) {
			checks = append(checks, check{r.fails, "the result would have " + r.reason})
		}
	}
	return checks
}

func entriesAt(v expr, keys ...string) expr { return v.getOr(emptyList, keys...) }

func column(entries expr, key string) expr {
	return entries.filter("e", func(e expr) expr { return e.has(key) }).mapped("e", func(e expr) expr { return e.get(key) })
}

func hasDuplicates(values expr) expr {
	return let("values", values, func(all expr) expr {
		return all.exists("a", func(a expr) expr { return number(1).below(all.filter("b", a.is).size()) })
	})
}

// count is how many of some keys a map has.
func count(v expr, keys ...string) expr {
	return texts(keys...).filter("key", func(key expr) expr { return key.in(v) }).size()
}

func portNumbers(ports expr, key string) expr {
	return ports.filter("e", func(e expr) expr { return e.has(key) }).
		mapped("e", func(e expr) expr {
			return list(e.get(key), e.getOr(text("TCP"), "protocol"), e.getOr(text(""), "hostIP"))
		})
}

func podRules(pod expr) []rule {
	probes := []string{"livenessProbe", "readinessProbe", "startupProbe"}
	containers := sum(entriesAt(pod, "containers"), entriesAt(pod, "initContainers"))
	inContainer := func(fails func(container expr) expr) expr { return containers.exists("c", fails) }
	inEntry := func(key string, fails func(entry expr) expr) expr {
		return inContainer(func(c expr) expr { return entriesAt(c, key).exists("entry", fails) })
	}
	inHandler := func(fails func(container, handler expr) expr) expr {
		return inContainer(func(c expr) expr {
			handlers := each(probes, func(probe string) expr { return c.getOr(null, probe) })
			handlers = append(handlers, c.getOr(null, "lifecycle", "postStart"), c.getOr(null, "lifecycle", "preStop"))
			return list(handlers...).exists("h", func(h expr) expr { return and(h.isNot(null), fails(c, h)) })
		})
	}
	claims := entriesAt(incoming, "spec", "volumeClaimTemplates").mapped("e", func(e expr) expr { return e.getOr(text(""), "metadata", "name") })
	lacksVolume := func(mount expr) expr {
		return not(mount.getOr(text(""), "name").in(sum(column(entriesAt(pod, "volumes"), "name"), claims)))
	}
	return []rule{
		{[]string{"volumes", "volumeMounts", "volumeDevices"}, "a mount with no volume", or(inEntry("volumeMounts", lacksVolume), inEntry("volumeDevices", lacksVolume))},
		{[]string{"volumeMounts"}, "a mount path twice", inContainer(func(c expr) expr { return hasDuplicates(column(entriesAt(c, "volumeMounts"), "mountPath")) })},
		{[]string{"resources"}, "a limit below its request", sum(containers, list(pod)).exists("c", hasLimitBelowRequest)},
		{[]string{"ports"}, "a port twice", inContainer(func(c expr) expr {
			ports := entriesAt(c, "ports")
			return or(hasDuplicates(column(ports, "name")), hasDuplicates(portNumbers(ports, "containerPort")), hasDuplicates(portNumbers(ports, "hostPort")))
		})},
		{append([]string{"ports"}, probes...), "a probe on an unknown port", inHandler(func(c, h expr) expr {
			return list(h.getOr(null, "httpGet", "port"), h.getOr(null, "tcpSocket", "port"), h.getOr(null, "grpc", "port")).exists("port", func(port expr) expr {
				return or(port.is("0"), and(isOfType(port, "string"), not(port.in(column(entriesAt(c, "ports"), "name")))))
			})
		})},
		{append([]string{"lifecycle"}, probes...), "a probe or hook with two actions, or none", inHandler(func(_, h expr) expr {
			return count(h, "exec", "httpGet", "tcpSocket", "grpc", "sleep").isNot("1")
		})},
		{[]string{"env"}, "a variable with two sources", inEntry("env", func(e expr) expr {
			return and(e.has("valueFrom"), or(e.has("value"), e.get("valueFrom").size().isNot("1")))
		})},
		{[]string{"volumes"}, "a volume with two sources", entriesAt(pod, "volumes").exists("v", func(v expr) expr { return number(2).below(v.size()) })},
		{[]string{"containers", "initContainers"}, "no container, one with no image, or two of one name", or(
			entriesAt(pod, "containers").isEmpty(), inContainer(func(c expr) expr { return not(c.has("image")) }), hasDuplicates(column(containers, "name")))},
	}
}

func hasLimitBelowRequest(container expr) expr {
	limits, requests := container.getOr(emptyMap, "resources", "limits"), container.getOr(emptyMap, "resources", "requests")
	return limits.exists("name", func(name expr) expr {
		return and(name.in(requests), call("quantity", limits.index(name)).call("isLessThan", call("quantity", requests.index(name))))
	})
}

func workloadRules(template []string) []rule {
	labels, selector := incoming.getOr(emptyMap, append(template, "metadata", "labels")...), incoming.getOr(emptyMap, "spec", "selector")
	wanted := selector.getOr(emptyMap, "matchLabels")
	lacksLabel := wanted.exists("key", func(key expr) expr { return not(and(key.in(labels), labels.index(key).is(wanted.index(key)))) })
	failsExpression := entriesAt(selector, "matchExpressions").exists("e", func(e expr) expr {
		key, operator := e.get("key"), e.get("operator")
		isMet := and(key.in(labels), or(not(e.has("values")), labels.index(key).in(e.get("values"))))
		return isMet.isNot(operator.in(texts("In", "Exists")))
	})
	hasBoth := func(field, kind string) expr {
		strategy := incoming.getOr(emptyMap, "spec", field)
		return and(strategy.getOr(text(""), "type").is(text(kind)), strategy.has("rollingUpdate"))
	}
	// A DaemonSet may keep its rollingUpdate.
	isStatefulSet := incoming.getOr(text(""), "kind").isNot(text("DaemonSet"))
	return []rule{
		{[]string{"labels"}, "labels outside the selector", or(lacksLabel, failsExpression)},
		{[]string{"strategy"}, "both the strategy Recreate and rollingUpdate", hasBoth("strategy", "Recreate")},
		{[]string{"updateStrategy"}, "both the strategy OnDelete and rollingUpdate", and(isStatefulSet, hasBoth("updateStrategy", "OnDelete"))},
	}
}

func serviceRules() []rule {
	spec := incoming.get("spec")
	ports, kind := entriesAt(spec, "ports"), spec.getOr(text(""), "type")
	names := column(ports, "name")
	isHeadless := spec.getOr(text(""), "clusterIP").is(text("None"))
	return []rule{
		{[]string{"ports"}, "a port twice", or(hasDuplicates(names), hasDuplicates(portNumbers(ports, "port")), hasDuplicates(portNumbers(ports, "nodePort")))},
		{[]string{"ports"}, "no port, or one with no name beside others", or(
			and(ports.isEmpty(), not(isHeadless), kind.isNot(text("ExternalName"))), and(number(1).below(ports.size()), names.size().below(ports.size())))},
		{[]string{"type", "nodePort", "externalTrafficPolicy", "loadBalancerClass", "loadBalancerSourceRanges"}, "fields of two types of Service", or(
			and(kind.isNot(text("LoadBalancer")), count(spec, "allocateLoadBalancerNodePorts", "loadBalancerClass", "loadBalancerSourceRanges").isNot("0")),
			and(kind.is(text("ClusterIP")), or(not(column(ports, "nodePort").isEmpty()), and(spec.has("externalTrafficPolicy"), not(spec.has("externalIPs"))))),
			and(kind.isNot(text("ClusterIP")), isHeadless))},
	}
}
