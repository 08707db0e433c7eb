// Package sample builds objects from shorthand, and checks verdicts, for the tests of readiness.
package sample

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// conditionShorthand reads Type=Status/Reason@observedGeneration, of which the last two are optional.
var conditionShorthand = regexp.MustCompile(`^([^=]+)=(\w+)(?:/([^@]+))?(?:@(\d+))?$`)

// Object reads the fields of an object at generation 2. Conditions may be written in shorthand.
func Object(t testing.TB, text string) *unstructured.Unstructured {
	t.Helper()
	content := map[string]any{}
	if err := utilyaml.Unmarshal([]byte("{"+text+"}"), &content); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return Complete(content)
}

// Complete makes an object in the namespace shop, at generation 2, and spells out its conditions. With no kind it is a Widget.
func Complete(content map[string]any) *unstructured.Unstructured {
	expandConditions(content)
	obj := &unstructured.Unstructured{Object: content}
	if obj.GetKind() == "" {
		obj.SetAPIVersion("example.com/v1")
		obj.SetKind("Widget")
	}
	obj.SetNamespace("shop")
	obj.SetGeneration(2)
	return obj
}

func expandConditions(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			expandConditions(item)
		}
	case map[string]any:
		conditions, _ := value["conditions"].([]any)
		for i, item := range conditions {
			if text, ok := item.(string); ok {
				conditions[i] = expandCondition(text)
			}
		}
		for _, child := range value {
			expandConditions(child)
		}
	}
}

func expandCondition(shorthand string) map[string]any {
	parts := conditionShorthand.FindStringSubmatch(shorthand)
	entry := map[string]any{"type": parts[1], "status": parts[2]}
	if parts[3] != "" {
		entry["reason"] = parts[3]
	}
	if generation, err := strconv.ParseInt(parts[4], 10, 64); err == nil {
		entry["observedGeneration"] = generation
	}
	return entry
}

// Check compares a verdict with want: a state, or "stale" or "failing" for those two kinds of progressing,
// and then optionally ": " and a part of the message.
func Check(t *testing.T, v verdict.Verdict, want string) {
	t.Helper()
	got := string(v.State)
	switch {
	case v.Stale:
		got = "stale"
	case v.Obstacle != "":
		got = "failing"
	}
	state, says, _ := strings.Cut(want, ": ")
	if got != state || v.Message == "" || !strings.Contains(v.Message, says) || strings.Contains(v.Message, "cannot be evaluated") != strings.Contains(says, "cannot be evaluated") {
		t.Errorf("got %s: %s\nwant %s", got, v.Message, want)
	}
}
