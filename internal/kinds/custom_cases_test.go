package kinds

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// conditionShorthand reads Type=Status/Reason@observedGeneration, of which the last two are optional.
var conditionShorthand = regexp.MustCompile(`^([^=]+)=(\w+)(?:/([^@]+))?(?:@(\d+))?$`)

// customObject reads the fields of an object at generation 2. Conditions may be written in shorthand.
func customObject(t testing.TB, text string) *unstructured.Unstructured {
	t.Helper()
	content := map[string]any{}
	if err := utilyaml.Unmarshal([]byte("{"+text+"}"), &content); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return completeCustomObject(content)
}

func completeCustomObject(content map[string]any) *unstructured.Unstructured {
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

// checkOutcome takes a state, or "stale" or "failing" for those two kinds of progressing, and then a part of the message after ": ".
func checkOutcome(t *testing.T, v Verdict, want string) {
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

// familyCases is one entry of a file in families/testdata.
type familyCases struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Cases holds, by name, the fields of an object and the outcome under "want".
	Cases map[string]map[string]any `json:"cases"`
}

func TestFamilies(t *testing.T) {
	files, err := filepath.Glob("families/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no families: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			family, err := ParseRules(file, readFamilyFile(t, file))
			if err != nil {
				t.Fatal(err)
			}
			var kinds []familyCases
			if err := utilyaml.UnmarshalStrict(readFamilyFile(t, "families/testdata/"+filepath.Base(file)), &kinds); err != nil || len(kinds) == 0 {
				t.Fatalf("no cases: %v", err)
			}
			for _, kind := range kinds {
				runFamilyCases(t, family, kind)
			}
		})
	}
}

func runFamilyCases(t *testing.T, family *Rules, kind familyCases) {
	for name, content := range kind.Cases {
		t.Run(kind.Kind+" "+name, func(t *testing.T) {
			if err := utilyaml.Unmarshal([]byte(showValue(content)), &content); err != nil {
				t.Fatal(err)
			}
			content["apiVersion"], content["kind"] = kind.APIVersion, kind.Kind
			s := Subject{Object: completeCustomObject(content), HasStatus: true}
			if family.find(s.groupKind()) == nil {
				t.Fatal("the family has no rule for this kind")
			}
			checkOutcome(t, judgeCustom(s), fields(content).text("want"))
		})
	}
}

func readFamilyFile(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestNoTwoFamiliesShareAKind(t *testing.T) {
	files, _ := filepath.Glob("families/*.yaml")
	var all []byte
	for _, file := range files {
		all = append(append(all, "---\n"...), readFamilyFile(t, file)...)
	}
	if _, err := rulesFile("all families").read(all); err != nil {
		t.Error(err)
	}
}
