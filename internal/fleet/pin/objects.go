package pin

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/policy"
)

// This file spells the four objects that make up a pin, and makes no request.

// Clusters store these spellings.
const (
	policyLabel = "kpatch.io/pin"
	recordKey   = "kpatch.io/pin-record"
	// policyManager writes the policies.
	policyManager = "kpatch"
	// probeManager starts the field manager of a dry run that asks one policy for its revision. No generated manager has a colon.
	probeManager = "kpatch:probe:"
)

// policyKinds are the kinds of a pin's objects, in the API version that one cluster serves.
type policyKinds struct{ policy, binding, warning, warningBinding cluster.Resource }

func kindsIn(version string) policyKinds {
	resource := func(version, kind, plural string) cluster.Resource {
		return cluster.Resource{GroupVersionResource: schema.GroupVersionResource{Group: "admissionregistration.k8s.io", Version: version, Resource: plural}, Kind: kind}
	}
	return policyKinds{
		policy:         resource(version, "MutatingAdmissionPolicy", "mutatingadmissionpolicies"),
		binding:        resource(version, "MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings"),
		warning:        resource("v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
		warningBinding: resource("v1", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
	}
}

// inOrder is the order of creation, and backwards that of deletion. The policy has the record, so it comes first.
// Its binding makes it act, so that comes last.
func (k policyKinds) inOrder() []cluster.Resource {
	return []cluster.Resource{k.policy, k.warning, k.warningBinding, k.binding}
}

// objectOf returns one of the objects of a policy that the run has compiled.
func (k policyKinds) objectOf(resource cluster.Resource, r Record, compiled *policy.Program) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": resource.APIVersion(), "kind": resource.Kind}}
	obj.SetName(r.Mark.Policy)
	obj.SetLabels(map[string]string{policyLabel: "true"})
	switch resource {
	case k.policy:
		obj.SetAnnotations(map[string]string{recordKey: fields.JSON(r)})
		var variables, mutations []any
		for _, v := range compiled.Variables {
			variables = append(variables, map[string]any{"name": v.Name, "expression": v.Expression})
		}
		for _, expression := range compiled.Mutations {
			mutations = append(mutations, mutation(expression))
		}
		obj.Object["spec"] = map[string]any{
			"failurePolicy": "Ignore", "reinvocationPolicy": "Never", "matchConstraints": r.constraints(), "matchConditions": r.conditions(),
			"variables": variables, "mutations": append(mutations, r.marking()),
		}
	case k.warning:
		warning := func(unless, message string) any {
			return map[string]any{"expression": unless, "message": "the pinned patch " + r.Mark.Name + " " + message}
		}
		obj.Object["spec"] = map[string]any{
			"failurePolicy": "Ignore", "matchConstraints": r.constraints(), "validations": []any{
				warning(compiled.Quiet, "overrides a part of this write; kpatch status shows it, and kpatch revert ends it"),
				warning(compiled.Lasts, "lapses with this write, so none of it is applied; kpatch status says why"),
			},
			"matchConditions": condition(fmt.Sprintf("%s == %s && %s != %q && !%[3]s.startsWith(%[5]q)",
				r.markOn("object"), strconv.Quote(r.Mark.Text()), writer, undo.PendingManager, probeManager)),
		}
	case k.warningBinding:
		obj.Object["spec"] = map[string]any{"policyName": r.Mark.Policy, "matchResources": r.namespaces(), "validationActions": []any{"Warn"}}
	case k.binding:
		obj.Object["spec"] = map[string]any{"policyName": r.Mark.Policy, "matchResources": r.namespaces()}
	}
	return obj
}

// recordOperations gives a stored policy another record, and all that follows from that. They need no patch's text.
func recordOperations(stored *unstructured.Unstructured, r Record) []cluster.Operation {
	mutations, _ := fields.ValueAt(stored.Object, fields.At("spec", "mutations")).Value.([]any)
	return []cluster.Operation{
		{Op: "replace", Path: "/metadata/resourceVersion", Value: stored.GetResourceVersion()},
		{Op: "replace", Path: annotationPointer(recordKey), Value: fields.JSON(r)},
		{Op: "add", Path: "/spec/matchConstraints", Value: r.constraints()},
		{Op: "add", Path: "/spec/matchConditions", Value: r.conditions()},
		{Op: "replace", Path: "/spec/mutations/" + strconv.Itoa(len(mutations)-1), Value: r.marking()},
	}
}

func annotationPointer(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}

// constraints keeps the policy from costing other objects any CEL, as far as names can.
func (r Record) constraints() map[string]any {
	resource := r.resource()
	rule := map[string]any{
		"apiGroups": []string{resource.Group}, "apiVersions": []string{resource.Version}, "resources": []string{resource.Resource},
		"operations": []string{"CREATE", "UPDATE"}, "resourceNames": r.Reach.Names,
	}
	if r.Scope.Name != "" {
		rule["resourceNames"] = []string{r.Scope.Name}
	}
	return map[string]any{"matchPolicy": "Equivalent", "resourceRules": []any{rule}, "namespaceSelector": map[string]any{}, "objectSelector": map[string]any{}}
}

// namespaces limits the bindings. The server parses a policy's own selector on every write to the cluster, whatever its kind,
// and a binding's only once the policy's kind and names have matched.
func (r Record) namespaces() map[string]any {
	var selector metav1.LabelSelector
	if r.Scope.Namespace != "" {
		selector.MatchLabels = map[string]string{corev1.LabelMetadataName: r.Scope.Namespace}
	}
	selector.MatchExpressions, _ = requirementsOf(r.Scope.NamespaceSelector)
	return map[string]any{"namespaceSelector": selector}
}

// requirementsOf reports false for a selector that the API's own form cannot hold, such as one with < or >.
func requirementsOf(selector string) ([]metav1.LabelSelectorRequirement, bool) {
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	parsed, err := labels.ParseToRequirements(selector)
	var requirements []metav1.LabelSelectorRequirement
	for _, r := range parsed {
		operator, isKnown := operators[r.Operator()]
		if !isKnown {
			return nil, false
		}
		requirements = append(requirements, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.Values().List()})
	}
	return requirements, err == nil
}

// writer is the field manager of a request, in CEL.
const writer = `(has(request.options.fieldManager) ? request.options.fieldManager : "")`

// markOn is the mark of this patch, in any version, on object or oldObject. It is empty where there is none.
func (r Record) markOn(variable string) string {
	return fmt.Sprintf(`(has(%[1]s.metadata.annotations) && %[2]q in %[1]s.metadata.annotations ? %[1]s.metadata.annotations[%[2]q] : "")`, variable, r.Mark.Key())
}

// conditions decides whether the policy acts on a write. For anybody but kpatch, the stored object's mark counts:
// kubectl replace drops the mark, and kubectl rollout undo brings back an old one.
func (r Record) conditions() []any {
	mark := strconv.Quote(r.Mark.Text())
	return condition(strings.Join([]string{
		fmt.Sprintf("%s.startsWith(%q) ? %[1]s == %[3]q", writer, probeManager, probeManager+r.Mark.Policy),
		fmt.Sprintf("%s == %q ? %s == %s", writer, undo.PendingManager, r.markOn("object"), mark),
		fmt.Sprintf(`oldObject != null && %s != "" ? %[1]s == %s`, r.markOn("oldObject"), mark),
		r.takesUnmarked(mark),
	}, " :\n"))
}

// ownManagers write the inventories of patch sets, and plain patches, whose records must not take a pin's change for their own.
const ownManagers = `^kpatch(-[a-z0-9-]+-[0-9a-f]{8})?$`

// takesUnmarked leaves out kpatch's own writes, and an object that another version of the patch has just taken in this very write.
func (r Record) takesUnmarked(mark string) string {
	if !r.Reach.Open {
		return "false"
	}
	terms := []string{fmt.Sprintf("!%s.matches(%q)", writer, ownManagers), fmt.Sprintf(`%s in ["", %s]`, r.markOn("object"), mark)}
	if len(r.Reach.Except) > 0 {
		key := `request.name`
		if r.Scope.Namespaced {
			key = `request.namespace + "/" + ` + key
		} else {
			key = `"/" + ` + key
		}
		terms = append(terms, fmt.Sprintf("!(has(request.name) && %s in %s)", key, fields.JSON(r.Reach.Except)))
	}
	requirements, _ := requirementsOf(r.Scope.Selector)
	for _, requirement := range requirements {
		term := fmt.Sprintf("has(object.metadata.labels) && %q in object.metadata.labels", requirement.Key)
		if len(requirement.Values) > 0 {
			term += fmt.Sprintf(" && object.metadata.labels[%q] in %s", requirement.Key, fields.JSON(requirement.Values))
		}
		if requirement.Operator == metav1.LabelSelectorOpNotIn || requirement.Operator == metav1.LabelSelectorOpDoesNotExist {
			term = "!(" + term + ")"
		}
		terms = append(terms, term)
	}
	return strings.Join(terms, " && ")
}

func condition(expression string) []any {
	return []any{map[string]any{"name": "pinned", "expression": expression}}
}

// marking is the policy's last mutation. It writes the mark, or for a probe the revision: in the mark's place, or on a new object in a label.
// A mark that does not fit is left out, since the server would refuse the write.
func (r Record) marking() any {
	value := fmt.Sprintf("%s.startsWith(%q) ? %q : %q", writer, probeManager, r.Revision.String(), r.Mark.Text())
	room := validation.TotalAnnotationSizeLimitB - len(r.Mark.Key()) - len(r.Mark.Text())
	return mutation(strings.Join([]string{
		fmt.Sprintf(`oldObject == null && %s.startsWith(%q) ? [JSONPatch{op: "add", path: "/metadata/labels", value: {%q: %q}}]`, writer, probeManager, policyLabel, r.Revision.String()),
		fmt.Sprintf(`!has(object.metadata.annotations) ? [JSONPatch{op: "add", path: "/metadata/annotations", value: {%q: %s}}]`, r.Mark.Key(), value),
		fmt.Sprintf(`%s == "" && object.metadata.annotations.map(k, size(k) + size(bytes(object.metadata.annotations[k]))).sum() > %d ? []`, r.markOn("object"), room),
		fmt.Sprintf(`[JSONPatch{op: "add", path: %q, value: %s}]`, annotationPointer(r.Mark.Key()), value),
	}, " :\n"))
}

func mutation(expression string) any {
	return map[string]any{"patchType": "JSONPatch", "jsonPatch": map[string]any{"expression": expression}}
}
